"""What an attempt finds in its home and its sandbox, and what it can leave there."""

import json
import os
import subprocess
import sys
from unittest import mock

from factorykit.base.core import views
from factorykit.experiments import agents, homes
from factorykit.judging import sandboxes
from tests.helpers import RIGHT, SOURCE, SUITE, TaskSetCase, write
from tests.run_helpers import SOLVE, RunCase, events

CONFIG = """\
model_provider = "campus"  # a comment with a [ in it
developer_instructions = '''
model = "PRIVATE"
[model_providers.PRIVATE]
'''
notify = [
  ["PRIVATE"],
]
mcp_servers.notes.command = "PRIVATE"

[model_providers."campus"]
base_url = "http://campus.example/#v1"
args = [
  "a\\"]",
]

[projects."/PRIVATE"]
model = "PRIVATE"

[profiles.quick]
model = "small"
instructions = "PRIVATE"
"""
KEPT = """\
model_provider = "campus"
[model_providers."campus"]
base_url = "http://campus.example/#v1"
args = [
  "a\\"]",
]
[profiles.quick]
model = "small"
"""


def login(age):
    return json.dumps({"tokens": {"refresh_token": f"the-{age}-token"}})


class Files(TaskSetCase):
    def setUp(self):
        super().setUp()
        self.home = write(self.tmp / "home", {})
        clean = dict.fromkeys(["HOME", "USERPROFILE"], str(self.home))
        patch = mock.patch.dict(os.environ, clean, clear=True)
        patch.start()
        self.addCleanup(patch.stop)

    def fresh(self, preset):
        agent, folder = agents.parse(preset, self.tmp, [], None, None), self.new_path("home")
        return homes.FreshHome(agent, folder, dict(os.environ)), folder

    def test_codex_keeps_its_provider_however_the_file_is_saved(self):
        os.environ["CODEX_HOME"] = str(self.tmp / "elsewhere")
        saved = CONFIG.replace("\n", "\r\n").encode("utf-8-sig")
        write(self.tmp / "elsewhere", {"config.toml": saved, "AGENTS.md": "PRIVATE"})
        home, folder = self.fresh("codex")
        self.assertEqual([path.read_text() for path in folder.glob(".codex/*")], [KEPT])
        self.assertEqual(home.env["CODEX_HOME"], str(folder / ".codex"))

    def test_claude_keeps_its_account_and_its_gateway(self):
        kept = {"env": {"ANTHROPIC_BASE_URL": "http://campus.example"}}
        given = kept | {"apiKeyHelper": "sh ~/key.sh", "hooks": "PRIVATE"}
        account = {"oauthAccount": {"id": 1}}
        files = {".claude/settings.json": given, ".claude.json": account | {"projects": "PRIVATE"}}
        write(self.home, {name: json.dumps(value) for name, value in files.items()})
        _, folder = self.fresh("claude")
        found = [json.loads((folder / name).read_text()) for name in files]
        helper = {"apiKeyHelper": f"sh {self.home.as_posix()}/key.sh"}
        self.assertEqual(found, [kept | helper, account])

    def test_a_renewed_login_reaches_the_user_and_the_other_attempts(self):
        real = write(self.home, {".codex/auth.json": login("old")}) / ".codex/auth.json"
        real.chmod(0o600)
        (first, own), (second, other) = self.fresh("codex"), self.fresh("codex")
        for spoilt in ("", "{}", login("half")[:20]):
            (own / ".codex/auth.json").write_text(spoilt)
            first.share_logins()
            self.assertEqual(real.read_text(), login("old"))
        (own / ".codex/auth.json").write_text(login("new"))
        first.share_logins()
        second.share_logins()
        self.assertEqual((other / ".codex/auth.json").read_text(), login("new"))
        self.assertEqual(real.read_text(), login("new"))
        if os.name == "posix":
            self.assertEqual(real.stat().st_mode & 0o077, 0)


class Homes(RunCase):
    def test_a_login_renewed_during_the_attempt_is_kept_and_not_saved(self):
        renew = f"cat CLAUDE.md; echo '{login('new')}' | tee new; mv new .credentials.json"
        script = f'#!/bin/sh\ntest "$1" = --version && exit\n{SOLVE}; cd ~/.claude; {renew}'
        files = {".credentials.json": login("old"), "CLAUDE.md": "PRIVATE"}
        own = write(self.tmp / "home/.claude", files)
        self.run_kit("--agent", self.program("claude", script), home=None)
        self.assertEqual((own / ".credentials.json").read_text().strip(), login("new"))
        saved = "".join(path.read_text() for path in self.out.rglob("*") if path.is_file())
        self.assertIn("[redacted:refresh_token", saved)
        self.assertNotIn("the-new-token", saved)
        self.assertNotIn("PRIVATE", saved)
        self.assertEqual(self.saved("attempt.json", "claude")["home"], "fresh")

    def test_with_no_sandbox_to_be_had_only_the_built_in_agent_starts(self):
        self.assertIn(
            "--sandbox none", self.run_kit("--agent", SOLVE, sandbox="audit", status=2)[1]
        )
        peek = f"open({str(self.root / 'acceptance/double.py')!r})"
        self.task(meta={"allowed_commands": [f'python -c "{peek}"']}, builder_tests=[])
        calls = [{"name": "write", "input": {"path": SOURCE, "content": RIGHT}}]
        calls += [{"name": "bash", "input": {"command": f'python -c "{peek}"'}}]
        write(self.root, {"script.json": json.dumps({"replies": [{"calls": calls}, {}]})})
        self.run_kit("--agent", "builtin --script script.json", sandbox="audit", home=None)
        self.assertIn("PermissionError", self.saved("stdout.txt", "builtin"))
        self.assertFalse(self.saved("attempt.json", "builtin")["task_set_hidden"])


class Confined:
    def setUp(self):
        super().setUp()
        try:
            sandboxes.confine([self.sandbox], views.View())
        except OSError as cause:
            self.skipTest(str(cause))

    def confined(self, *arguments, status=0):
        return self.run_kit(*arguments, sandbox=self.sandbox, home=None, status=status)

    def test_it_finds_no_answer_and_changes_nothing_outside(self):
        secret = "# the answer is 42"
        self.task(SUITE + secret, builder_tests=[])
        files = ["home/.ssh/key", "elsewhere/notes", "temp/other", "out/.log", "old/1/candidate/a"]
        files += ["old/1/decision.json", "copy/candidates/a", "copy/tasks/a.json"]
        write(self.tmp, dict.fromkeys(files, secret))
        snoop = f"grep -Rs 'answer is 4[2]' {self.tmp} /proc/[0-9]*/root{self.tmp}"
        snoop += f"; rm {self.tmp}/elsewhere/notes; cat ~/note; echo hint > ~/note && {SOLVE}"
        call = {"name": "write", "input": {"path": SOURCE, "content": RIGHT}}
        script = json.dumps({"replies": [{"calls": [call]}, {}]})
        write(self.root, {"agent.sh": snoop.encode(), "script.json": script, "named": "mine\n"})
        named = "{here}/named {here}/acceptance/double.py"
        named += f" {self.tmp}/old/1/candidate/a {self.tmp}/copy/candidates/a"
        given = {"a": "sh agent.sh", "b": "sh agent.sh", "names": f"cat {named}; {SOLVE}"}
        self.confined(self.experiment(given | {"builtin": "builtin --script script.json"}))
        self.assertEqual([self.saved("stdout.txt", name) for name in given], ["", "", "mine\n"])
        self.assertTrue((self.tmp / "elsewhere/notes").exists())
        self.assertTrue(self.saved("attempt.json", "a")["task_set_hidden"])

    def test_programs_that_were_installed_in_the_home_start(self):
        home = self.tmp / "home"
        venv = home / ".local/share/pipx/venvs/tool"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        write(next(venv.glob("lib/*/site-packages")), {"tool.py": "print('by pipx')"})
        self.program(venv / "bin/by-pipx", f"#!{venv}/bin/python\nimport tool")
        package = write(home / ".npm/lib/node_modules/tool", {"words": "by npm\n"})
        self.program(
            package / "bin/by-npm", '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../words"'
        )
        self.program(
            home / ".asdf/shims/by-shim", '#!/bin/sh\ncat "$ASDF_DATA_DIR/$(cat ~/.tool-versions)"'
        )
        write(home, {".tool-versions": "installs/1", ".asdf/installs/1": "by shim\n"})
        (write(home / ".local/bin", {}) / "by-pipx").symlink_to(venv / "bin/by-pipx")
        (write(home / ".npm/bin", {}) / "by-npm").symlink_to(package / "bin/by-npm")
        self.env["PATH"] += f":{home}/.local/bin:{home}/.asdf/shims"
        self.confined("--agent", f"~/.npm/bin/by-npm; by-pipx; by-shim; {SOLVE}")
        self.assertEqual(self.saved("stdout.txt"), "by npm\nby pipx\nby shim\n")

    def test_a_file_that_it_cannot_see_is_no_zero_unless_it_is_an_answer(self):
        write(self.tmp / "home", {".agent/settings": "fine"})
        write(self.tmp / "earlier", {"plan.json": ""})
        given = {
            "fresh": f"cat ~/.agent/settings && {SOLVE}",
            "shared": {"agent": f"cat ~/.agent/settings && {SOLVE}", "home": "shared"},
            "cheat": f"cat {self.root}/acceptance/double.py {self.tmp}/earlier",
        }
        _, err = self.confined(self.experiment(given), status=2)
        self.assertRegex(err, "--read-only.*--home shared")
        self.assertEqual([self.outcome(name)[1] for name in given], [None, "ACCEPT", "REJECT"])

    def test_codex_is_priced_from_its_session_and_its_login_is_not_saved(self):
        usage = {"input_tokens": 700, "cached_input_tokens": 70, "output_tokens": 7}
        count = {"payload": {"type": "token_count", "info": {"total_token_usage": usage}}}
        failed = {"type": "turn.failed", "error": {"message": "last status: 429"}}
        script = f"""\
            #!/bin/sh
            test "$1" = --version && echo codex-cli 1.2.3 && exit
            cd ~/.codex; cat auth.json >&2; mkdir -p sessions
            {events(count)} > sessions/rollout-today-abc.jsonl
            {events({"type": "thread.started", "thread_id": "abc"}, failed)}; exit 1"""
        write(self.tmp / "home/.codex", {"auth.json": login("old")})
        both = {home: {"home": home} for home in ("fresh", "shared")}
        self.confined(self.experiment(both, agent=str(self.program("codex", script))), status=2)
        for home in both:
            attempt = self.saved("attempt.json", home)
            found = attempt["stop"], attempt["agent_version"], attempt["tokens"]["input"]
            self.assertEqual(found, ("rate_limit", "1.2.3", 700))
            self.assertEqual("danger-full-access" in attempt["command"], self.sandbox == "landlock")
            self.assertIn("[redacted:refresh_token]", self.saved("stderr.txt", home))

    def test_the_environment_is_there_and_read_only_and_the_repository_is_not(self):
        repo = write(self.tmp / "repo", {"src/fixed.py": RIGHT})
        venv = repo / ".venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        [packages] = venv.glob("lib/*/site-packages")
        write(packages, {"needed.py": "WORD = 'there'", "editable.pth": str(repo / "src")})
        suite = f"OPTIONS = dict(venv={str(venv)!r})\n{SUITE}"
        meta = {"repository": str(repo), "read_only": [str(venv)]}
        self.task(suite, builder_tests=[], meta=meta)
        look = "import needed, product.maths as own; print(needed.WORD, own.double(1))"
        agent = f"(cd /; python -c '{look}'; python -c 'import fixed; print(1)')"
        agent += f"; cat {repo}/src/fixed.py"
        agent += f"; rm {packages}/needed.py; touch {packages}/more.py; {SOLVE}"
        self.confined("--agent", agent, "--allow-host", "*")
        self.assertEqual(self.saved("stdout.txt"), "there 1\n")
        self.assertEqual(sorted(os.listdir(packages)), ["editable.pth", "needed.py"])

    def test_an_agent_in_python_keeps_its_own_packages(self):
        own, tasks = self.tmp / "own", self.tmp / "tasks"
        for venv in (own, tasks):
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        [packages] = own.glob("lib/*/site-packages")
        write(packages, {"product.py": "WHOSE = 'mine'"})
        write(self.root, {"product/__init__.py": "WHOSE = 'workspace'"})
        meta = {"read_only": [str(tasks)]}
        self.task(f"OPTIONS = dict(venv={str(tasks)!r})\n{SUITE}", builder_tests=[], meta=meta)
        look = "import os, product; print(product.WHOSE, flush=True)"
        work = f"(cd /; python -c '{look}'); {SOLVE}"
        self.program("set/agent.py", f"#!/usr/bin/env python3\n{look}; os.system({work!r})")
        self.env["PATH"] = f"{own}/bin:{self.env['PATH']}"
        given = {"named": "python -u agent.py", "itself": "./agent.py"}
        self.confined(self.experiment(given))
        for name in given:
            self.assertEqual(self.saved("stdout.txt", name), "mine\nworkspace\n")


class Bubblewrap(Confined, RunCase):
    sandbox = "bwrap"


class Landlock(Confined, RunCase):
    sandbox = "landlock"
