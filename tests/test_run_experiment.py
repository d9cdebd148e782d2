"""The experiment file, agents' commands, and the plan. No agent is started here."""

import json
import re
from collections import Counter

from factorykit.run import agents, checks, experiment, plan
from factorykit.tasks import Task
from tests.helpers import PROJECT, SOURCE, TaskSetCase, write


class Case(TaskSetCase):
    def setUp(self):
        super().setUp()
        self.task()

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
            self.assertEqual([each.agent.model for each in found.conditions], ["m", "n"])
            self.assertEqual((found.repeats, [task.id for task in found.tasks]), (2, ["double"]))

    def test_the_example_in_the_manual(self):
        page = (PROJECT / "docs/running-agents.md").read_text("utf-8")
        given = json.loads(re.search(r"(?s)```json\n(.*?)```", page)[1]) | {"tasks": ["double"]}
        write(self.root, {"skills/testing/SKILL.md": "Test first."})
        self.assertEqual([len(each.files) for each in self.read(given).conditions], [0, 1, 0])

    def test_mistakes_are_named(self):
        for given, words in [
            ({"repeat": 3}, "unknown key repeat; did you mean repeats?"),
            ({"conditions": [{"command": "x"}]}, "did you mean agent?"),
            ({"conditions": [{"timeout": 5}]}, "did you mean timeout_seconds?"),
            ({"repeats": 0}, "repeats must be a whole number above 0"),
            ({"repeats": True}, "repeats must be a whole number above 0"),
            ({"repeats": 10**9}, "more than 100,000 attempts"),
            ({"conditions": ["codex"]}, "conditions must be a list of objects"),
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
            ({"agent": "true", "model": "m", "max_cost": 1}, "ceiling cannot be enforced"),
            ({"agent": "echo {request}", "instructions": "x" * 200_000}, "100 kB"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                checks.check_experiment(self.read(given), self.tmp / "out")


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
            " --allowedTools Read,Edit,Bash --model m --effort low",
            "mini": "mini -y --exit-immediately -c mini.yaml --model m"
            " -c model.model_kwargs.reasoning_effort=low -t REQUEST -o trajectory.json",
            "builtin": "factorykit agent --model m --effort low"
            " --allow 'python -m unittest discover -s product' --json",
        }.items():
            self.assertEqual(self.parse(text, "m", "low").shown(Task.read(self.task_file)), command)
        task = Task.read(self.task(meta={"allowed_commands": ["make", "ls"]}))
        self.assertIn("agent --allow make --allow ls --json", self.parse("builtin").shown(task))

    def test_a_whole_command_line_is_no_preset(self):
        for text in ("codex exec hi", "claude -p hi", "mini | tee x", "codex {request}", "minify"):
            self.assertEqual(self.parse(text).preset, "command", text)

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


class Views(Case):
    def view(self, text):
        agent = agents.parse(text, self.root, [], None, None)
        return checks.checked_view(agent, self.read({"agent": "true"}), self.tmp / "out", [])

    def test_a_work_tree_hides_its_repository_and_the_copy_there(self):
        store = self.tmp / "main/.git"
        write(store, {"HEAD": "", "worktrees/w/commondir": "../..\n"})
        write(self.root, {".git": f"gitdir: {store}/worktrees/w\n"})
        view = self.view("true")
        self.assertTrue(view.hides(store / "objects") and view.hides(self.tmp / "main/acceptance"))
        self.assertFalse(view.hides(self.tmp / "elsewhere"))

    def test_a_script_is_shown_unless_it_lies_among_the_answers(self):
        write(self.root, {"tasks/a.sh": "", "tasks/b.sh": "", "acceptance/a.sh": ""})
        view = self.view("sh tasks/a.sh")
        hidden = [view.hides(self.root / name) for name in ("tasks/a.sh", "tasks/b.sh")]
        self.assertEqual(hidden, [False, True])
        with self.assertRaisesRegex(ValueError, "lies among the suites"):
            self.view("sh acceptance/a.sh")


class Plan(Case):
    def test_conditions_take_turns_and_shards_cover_the_plan_once(self):
        conditions = [{"name": name} for name in "abc"]
        found = self.read({"agent": "true", "repeats": 3, "conditions": conditions})
        slots = plan.slots(found, self.tmp)
        self.assertEqual("".join(slot.condition for slot in slots), "abcbcacab")
        for shards in range(1, 12):
            parts = [plan.share(slots, number + 1, shards) for number in range(shards)]
            self.assertEqual(Counter(sum(parts, [])), dict.fromkeys(slots, 1))

    def test_whatever_shapes_an_attempt_is_frozen(self):
        def described(version="1", **more):
            given = {"agent": "sh agent.sh", "files": {"a.md": "a.md"}, **more}
            return plan.describe(self.read(given), {"command": version})

        def assert_refused(words, **more):
            with self.assertRaisesRegex(ValueError, words):
                plan.require_same(described(**more), self.tmp / "out")

        write(self.root, {"agent.sh": "", "a.md": ""})
        plan.freeze(described(), self.tmp / "out")
        plan.require_same(described(max_cost=5), self.tmp / "out")
        assert_refused("agent_version", version="2")
        assert_refused("repeats", repeats=2)
        assert_refused("timeout_seconds", timeout_seconds=5)
        assert_refused("prices", prices={"m": {"input": 1, "output": 1}})
        for name, words in {"a.md": "files", "agent.sh": "script", SOURCE: "baseline"}.items():
            write(self.root, {name: "changed"})
            assert_refused(words)
