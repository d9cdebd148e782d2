"""The experiment file, agents' commands, and the plan. No agent is started here."""

import io
import json
import os
import re
import unittest
from collections import Counter
from unittest import mock

from factorykit.experiments import agents, checks, experiment, planning
from factorykit.runs import plans
from factorykit.tasks import finding
from tests.helpers import PROJECT, SOURCE, TaskSetCase, write


class Case(TaskSetCase):
    def setUp(self):
        super().setUp()
        self.task()
        clean = dict.fromkeys(["HOME", "USERPROFILE"], str(self.tmp)) | {"PATH": os.defpath}
        for patch in (
            mock.patch("sys.stderr", io.StringIO()),
            mock.patch.dict(os.environ, clean, clear=True),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def read(self, given, encoding="utf-8"):
        text = given if isinstance(given, str) else json.dumps(given, indent=1)
        write(self.root, {"e.json": text.replace("\n", "\r\n").encode(encoding)})
        return experiment.read(self.root / "e.json", {})


class File(Case):
    def test_shared_settings_in_any_encoding(self):
        conditions = [{"name": "a"}, {"name": "b", "model": "n", "effort": None}]
        given = {"agent": "true", "model": "m", "repeats": 2.0, "conditions": conditions}
        for encoding in ("utf-8-sig", "utf-16"):
            found = self.read(given, encoding)
            self.assertEqual([each.agent.model for each in found.conditions.values()], ["m", "n"])
            self.assertEqual((found.repeats, [*found.tasks]), (2, ["double"]))

    def test_a_name_with_an_accent_that_was_saved_apart(self):
        found = self.read({"conditions": [{"name": "e\u0301", "agent": "true"}]})
        self.assertEqual([*found.conditions], ["\xe9"])

    def test_homes_and_hosts(self):
        hosts = ["B.example.", "[::1]:8080", "a.example:443", "b.example"]
        self.read({"agent": "true", "conditions": [{"home": "shared", "allow_hosts": hosts}]})
        flagged = experiment.read(self.root / "e.json", {"home": "fresh"}).conditions["command"]
        self.assertEqual(flagged.home, "fresh")
        self.assertEqual(flagged.network, ["[::1]:8080", "a.example:443", "b.example"])

    def test_the_example_in_the_manual(self):
        page = (PROJECT / "docs/running-agents.md").read_text("utf-8")
        given = json.loads(re.search(r"(?s)```json\n(.*?)```", page)[1]) | {"tasks": ["double"]}
        write(self.root, {"skills/testing/SKILL.md": "Test first."})
        self.assertEqual(
            [len(each.files) for each in self.read(given).conditions.values()], [0, 1, 0]
        )

    def test_mistakes_are_named(self):
        for given, words in [
            ({"repeat": 3}, "unknown key repeat; did you mean repeats?"),
            ({"conditions": [{"command": "x"}]}, "did you mean agent?"),
            ({"conditions": [{"timeout": 5}]}, "did you mean timeout_seconds?"),
            ({"repeats": 0}, "repeats must be a whole number above 0"),
            ({"repeats": True}, "repeats must be a whole number above 0"),
            ({"repeats": 10**9}, "more than 100,000 attempts"),
            ({"conditions": ["codex"]}, "condition 1: it must be an object"),
            ({"conditions": [{"name": "A"}, {"name": "a"}]}, "name a is taken"),
            ({"conditions": [{"name": "../up"}]}, "names a folder"),
            ({"tasks": ["nothing"]}, "there is no task nothing"),
            ({"prices": {"m": {"input": 1, "outputs": 1}}}, "did you mean output?"),
            ({"prices": {"m": {"input": 1}}}, "give input and output"),
            ({"files": {"../x": SOURCE}}, "inside the workspace"),
            ({"files": {f"{SOURCE}/x": SOURCE}}, "a file and a folder"),
            ({"files": {"hint.py": "acceptance/double.py"}}, "would show the agent a suite"),
            ({"agent": "sh -c 'echo {request}'"}, "would be run as code"),
            ({"agent": 'python3 -uc "print({request})"'}, "would be run as code"),
            ({"agent": "x {model}"}, "no model is given"),
            ({"agent": "codex -m a", "model": "b"}, "two models"),
            ({"agent": "builtin --script nothing.json"}, "does not exist"),
            ({"format": 2}, "newer"),
            ({"home": "empty"}, 'home must be "fresh" or "shared"'),
            ({"home": ["fresh"]}, 'home must be "fresh" or "shared"'),
            ({"network": "open"}, "did you mean allow_hosts?"),
            ({"allow_hosts": "a.example"}, "must be a list"),
            ({"allow_hosts": []}, "not empty"),
            ({"allow_hosts": ["https://a.example/v1"]}, "is not HOST or HOST:PORT"),
            ({"allow_hosts": ["*", "a.example"]}, "is not HOST or HOST:PORT"),
            ({"allow_hosts": ["a.example:70000"]}, "is not HOST or HOST:PORT"),
        ]:
            with self.subTest(given), self.assertRaisesRegex(ValueError, re.escape(words)):
                self.read({"agent": "true"} | given)
        with self.assertRaisesRegex(ValueError, "agent is given twice"):
            self.read('{"agent": "a", "agent": "b"}')

    def test_what_cannot_work_is_refused_before_it_costs(self):
        for given, words in [
            ({"agent": "no-such-agent-anywhere --go"}, "is not installed"),
            ({"agent": f"{self.tmp.as_posix()}/codex"}, "is not installed"),
            ({"agent": "if true; then"}, "cannot start"),
            ({"agent": "true", "model": "m", "max_cost": 1}, "its price"),
            ({"agent": "sh acceptance/double.py"}, "lies among the suites"),
            ({"agent": "echo {request}", "instructions": "x" * 200_000}, "100 kB"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                checks.settle(self.read(given), self.tmp / "out", "none", [], "1")


class Commands(Case):
    def parse(self, text, model=None, effort=None):
        return agents.parse(text, self.root, [SOURCE], model, effort)

    def test_presets(self):
        for text, command in {
            "codex --oss": "codex exec --sandbox workspace-write --json --skip-git-repo-check"
            " -c model_reasoning_effort=low --model m --oss -- REQUEST",
            "codex -s read-only -m m": "codex exec --json --skip-git-repo-check"
            " -c model_reasoning_effort=low -s read-only -m m -- REQUEST",
            "claude": "claude -p REQUEST --output-format stream-json --verbose"
            " --allowedTools Read,Edit,Write,Bash --model m --effort low",
            "mini": "mini -y --exit-immediately -c mini.yaml --model m"
            " -c model.model_kwargs.reasoning_effort=low -t REQUEST -o trajectory.json",
            "builtin": "factorykit agent --model m --effort low"
            " --allow 'python -m unittest discover -s product' --json",
        }.items():
            self.assertEqual(
                self.parse(text, "m", "low").shown(finding.read(self.task_file)), command
            )
        task = finding.read(self.task(meta={"allowed_commands": ["make", "ls"]}))
        self.assertIn("agent --allow make --allow ls --json", self.parse("builtin").shown(task))

    def test_a_whole_command_line_is_no_preset(self):
        for text in ("codex exec hi", "claude -p hi", "mini | tee x", "codex {request}", "minify"):
            self.assertEqual(self.parse(text).kind, "command", text)

    def test_whatever_the_shell_can_read_is_passed_on(self):
        for text in ("true # don't", "echo \\\n a", "cat <<END\nit's ${model}\nEND"):
            self.assertEqual(self.parse(text).shell, text)

    def test_a_script_beside_the_user_is_found_and_a_workspace_file_is_not_touched(self):
        script = write(self.root, {"my agent.py": ""}) / "my agent.py"
        for text in (
            "A=1 python3 -u 'my agent.py' x",
            "./my\\ agent.py",
            "sh {here}/'my agent.py'",
        ):
            self.assertIn(str(script), self.parse(text).words, text)
        self.assertEqual(self.parse("builtin --script='my agent.py'").script, script)
        self.assertEqual(self.parse(f"python {SOURCE}").shell, f"python {SOURCE}")


class Plan(Case):
    def described(self, version="1", **given):
        self.asked = self.read({"agent": "true", **given})
        return checks.settle(self.asked, self.tmp / "out", "none", [], version)[0]

    def save(self, **given):
        planning.save(self.described(**given), self.asked, self.tmp / "out")
        return json.loads((self.tmp / "out/plan.json").read_text())

    def attempt(self, condition="command", repeat=1, measured=True, **keys):
        chosen, task = self.asked.conditions[condition], self.asked.tasks["double"]
        record = {"format": 1, "task": task.id, "condition": condition, "repeat": repeat}
        record |= {"request_sha256": "", "measured": measured, "stop": "final"}
        record |= {"command": chosen.agent.shown(task), **keys}
        files = {"attempt.json": json.dumps(record), "request.md": chosen.request(task).encode()}
        write(self.tmp / "out" / condition / "double" / str(repeat), files)

    def assert_refused(self, words, **given):
        with self.assertRaisesRegex(ValueError, words):
            self.save(**given)

    def test_conditions_take_turns_and_shards_cover_the_plan_once(self):
        planned = self.described(repeats=3, conditions=[{"name": name} for name in "abc"])
        slots = plans.slots(planned, self.tmp)
        self.assertEqual("".join(slot.condition for slot in slots), "abcbcacab")
        for shards in range(1, 12):
            parts = [plans.share(planned, self.tmp, number + 1, shards) for number in range(shards)]
            self.assertEqual(Counter(sum(parts, [])), dict.fromkeys(slots, 1))

    def test_an_extension_moves_no_attempt_to_another_shard(self):
        small = self.save(repeats=2)
        large = self.save(repeats=4, conditions=[{}, {"name": "more"}])
        parts = [plans.share(large, self.tmp, number, 2) for number in (1, 2)]
        self.assertEqual(Counter(sum(parts, [])), dict.fromkeys(plans.slots(large, self.tmp), 1))
        for number, part in enumerate(parts, 1):
            self.assertEqual((len(part), part[:1]), (4, plans.share(small, self.tmp, number, 2)))

    def test_whatever_shaped_an_attempt_is_frozen(self):
        write(self.root, {"agent.sh": "", "a.md": ""})
        prices = {"m": {"input": 1, "output": 1}}
        same = {
            "model": "m",
            "agent": "sh agent.sh",
            "files": {"a.md": "a.md"},
            "prices": prices,
            "repeats": 2,
        }
        self.save(**same)
        self.attempt(repeat=2)
        self.save(**same, max_cost=5)
        for words, change in {
            "repeats": {"repeats": 1},
            "timeout_seconds": {"timeout_seconds": 5},
            "prices": {"prices": {"m": {"input": 1, "output": 2}}},
            "home": {"home": "shared"},
            "command": {"agent": "sh agent.sh more"},
            "command was removed": {"conditions": [{"name": "other"}]},
        }.items():
            self.assert_refused(words, **same | change)
        self.task(request="Something else.")
        self.assert_refused("request", **same)
        for name, words in {"a.md": "files", "agent.sh": "script", SOURCE: "baseline"}.items():
            write(self.root, {name: "changed"})
            self.assert_refused(words, **same)

    def test_what_has_no_verdict_yet_can_be_corrected(self):
        self.save(conditions=[{"name": "a"}, {"name": "b", "model": "typo"}, {"name": "c"}])
        self.attempt("a")
        self.attempt("b", measured=False)
        prices = {"m": {"input": 1, "output": 1}}
        saved = self.save(conditions=[{"name": "a"}, {"name": "b", "model": "m"}], prices=prices)
        self.assertEqual([each["model"] for each in saved["conditions"]], [None, "m"])

    def test_the_built_in_agent_takes_a_task_with_other_commands(self):
        self.save(agent="builtin")
        self.attempt("builtin")
        other = json.loads(self.task_file.read_text()) | {"builder_tests": ["make"]}
        write(self.root, {"tasks/other.json": json.dumps(other)})
        self.assertEqual(len(self.save(agent="builtin")["tasks"]), 2)
        self.assert_refused("agent_version", agent="builtin", version="2")
        self.assert_refused("command", agent="builtin --max-steps 3")
        self.task(meta={"allowed_commands": ["ls"]})
        self.assert_refused("command", agent="builtin")

    @unittest.skipUnless(os.name == "posix", "its stand-in for Claude Code is a shell script")
    def test_a_released_plan_keeps_its_home_and_gets_todays_presets(self):
        (claude := write(self.tmp, {"claude": "#!/bin/sh"}) / "claude").chmod(0o755)
        conditions = [{"agent": "builtin"}, {"agent": str(claude)}]
        released = self.save(conditions=conditions)
        for entry in released["conditions"]:
            del entry["home"], entry["network"]
            entry["command"] = entry["command"].replace("Write,", "")
            self.attempt(entry["name"], command=entry["command"])
        released["conditions"][0]["agent_version"] = "0123456789ab"
        write(self.tmp, {"out/plan.json": json.dumps(released)})
        saved = self.save(conditions=conditions)["conditions"]
        self.assertEqual([entry["home"] for entry in saved], ["shared", "shared"])
        self.assertIn("Write", saved[1]["command"])
