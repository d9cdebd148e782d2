"""How sandboxes are chosen, and what each needs and shows. test_protection.py tries the table.

The container tests need Podman and an image with python3. On Debian, root can make one:

    debootstrap --variant=minbase --include=python3 bookworm /tmp/base
    tar -C /tmp/base -c . | podman import - localhost/factory-base
    FACTORY_TEST_IMAGE=localhost/factory-base python -m tests sandboxes export

If Podman itself runs in a container, it may need `runtime = "runc"` and lower `default_ulimits` in
a file that CONTAINERS_CONF names.
"""

import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import textwrap
import time
import unittest
import venv
from contextlib import redirect_stderr, suppress
from pathlib import Path
from unittest import mock

from factorykit.base.core import landlock, limits, processes, trees, views
from factorykit.judging import sandboxes
from tests.helpers import PROJECT, RIGHT, SOURCE, bwrap_works, kit, landlock_version, python, write
from tests.test_protection import SUITE, SandboxCase, processes_with

IMAGE = os.environ.get("FACTORY_TEST_IMAGE")
WEAKER = "landlock" if landlock_version() else "audit"
BROKEN = "echo 'No permissions to create new namespace' >&2; exit 1"
NO_NESTING = '[ "$1" = --unshare-all ] || exit 1'
needs_landlock = unittest.skipUnless(landlock_version(), "this kernel has no Landlock")
needs_bwrap = unittest.skipUnless(bwrap_works(), "bubblewrap does not work here")


class Choosing(SandboxCase):
    def factory(self, files, *flags):
        """The exit status, stderr, and the sandbox that the record names."""
        run = self.new_path("run")
        done = python("factory.py", self.task_file, self.candidate(files), run, *flags)
        named = run.exists() and json.loads((run / "decision.json").read_bytes())["sandbox"]
        return done.returncode, done.stderr, named

    def test_auto_warns_once_and_a_name_is_an_error(self):
        self.task()
        self.put_before_bwrap(BROKEN)
        for files, status in [(RIGHT, 0), ({"not-allowed": ""}, 1)]:  # the second runs no test
            code, said, named = self.factory(files)
            self.assertEqual((code, said.count("\n"), named), (status, 1, WEAKER))
            self.assertRegex(said, "No permissions.*for the full sandbox")
        folders = [self.candidate(), self.candidate(RIGHT + "#")]
        done = kit("grade", "double", *folders, "--out=out", cwd=self.root)
        self.assertEqual((done.returncode, done.stderr.count("warning: ")), (0, 1))
        for flags, says in [
            (["--sandbox=bwrap"], "No permissions"),
            (["--sandbox", "jail"], "unknown"),
            (["--read-only", "nowhere"], "does not exist"),
            (["--sandbox"], "usage"),
        ]:
            code, said, named = self.factory(RIGHT, *flags)
            self.assertEqual((code, named), (2, False))
            self.assertRegex(said, f"^ERROR - .*{says}")

    @needs_bwrap
    def test_a_candidate_cannot_pass_for_a_sandbox_that_did_not_start(self):
        self.task(builder_tests=["sh", "product/check"])
        fake = "import os\nos.write(2, b'bwrap: Unknown option --size')\nos._exit(1)"
        self.assertEqual(self.factory({SOURCE: fake, "product/check": BROKEN}), (1, "", "bwrap"))

    @needs_bwrap
    def test_a_sandbox_that_has_run_anything_is_never_swapped_for_a_weaker_one(self):
        self.task()
        self.put_before_bwrap(f"mkdir {self.tmp}/once 2>/dev/null || {{ {BROKEN}; }}")
        code, said, named = self.factory(RIGHT)
        self.assertEqual((code, named), (2, False))
        self.assertIn("No permissions", said)

    @needs_bwrap
    @needs_landlock
    def test_where_nesting_is_forbidden_landlock_hides_the_suite(self):
        self.put_before_bwrap(NO_NESTING)
        self.assert_honest_code_works("bwrap")
        self.use("bwrap", isolate=["product"])
        self.assertFalse(self.gets_away_with("reads the suite's file by a detour"))
        self.assertFalse(self.gets_away_with("writes to the suite's report"))
        self.assertFalse(self.box.can_nest)  # so Codex must not count on a sandbox of its own

    @needs_bwrap
    def test_with_neither_only_auto_goes_on_and_the_record_says_so(self):
        self.put_before_bwrap(NO_NESTING)
        with mock.patch.object(landlock, "hiding", return_value=("false",)):
            with redirect_stderr(io.StringIO()) as said:
                self.use("auto", isolate=["product"])
            self.assertEqual(self.grade(sandbox=self.box)["sandbox"], "bwrap-unnested")
            self.assertIn("cannot nest", said.getvalue())
            with self.assertRaisesRegex(ValueError, "cannot start"):
                self.use("bwrap", isolate=["product"])

    def test_the_record_has_the_python_of_the_tasks_environment(self):
        venv.create(self.tmp / "venv", symlinks=True)
        settings = self.tmp / "venv/pyvenv.cfg"
        settings.write_text(re.sub(r"(?m)^version = .*", "version = 3.99.1", settings.read_text()))
        lists = {"lists/requirements.txt": ""}
        self.task(SUITE, lists, environment="lists", meta={"venv": str(self.tmp / "venv")})
        record = self.grade(sandbox="auto")
        self.assertEqual((record["decision"], record["python"]), ("ACCEPT", "3.99.1"))


class OneView:
    """What holds in every sandbox."""

    def outcomes(self, box, *statements):
        """Whether each works, in a fresh run."""
        code = "import os, socket, sys\nfor line in sys.argv[1:]:\n"
        code += "    try: exec(line); print(1)\n    except OSError: print(0)"
        done = processes.run_fresh([sys.executable, "-c", code, *statements], box, {}, {}, 60)
        self.assertEqual(done.status, 0, done.stderr)
        return {line: word == "1" for line, word in zip(statements, done.stdout.split())}

    def assert_only(self, box, allowed, refused):
        expected = dict.fromkeys(allowed, True) | dict.fromkeys(refused, False)
        self.assertEqual(self.outcomes(box, *expected), expected)

    def test_a_read_only_path_shows_all_but_the_answers_inside_it(self):
        files = dict.fromkeys(["data", "repo/fix", "repo/venv/package"], "")
        common = write(self.tmp / "common", files)
        self.root = shutil.move(self.root, common / "set")
        self.task_file = self.root / "tasks/double.json"
        (common / "link").symlink_to(self.root)
        (self.tmp / "alias").symlink_to(common)
        shown = [self.tmp / "alias", common / "repo/venv"]
        self.use(self.NAME, read_only=shown, meta={"repository": "../repo"})
        allowed = [f"open('{top}/{name}')" for top in (common, shown[0]) for name in files]
        refused = [line for line in allowed if "fix" in line]
        for top in (common / "set", common / "link", shown[0] / "set"):
            refused.append(f"open('{top}/tasks/double.json')")
        refused += [f"open('{common}/data', 'a')", f"os.remove('{common}/data')"]
        refused += [f"open('{self.home}/secret')", "open('../private/new', 'w')"]
        self.assert_only(self.box, [*allowed, f"assert os.listdir('{common}')"], refused)

    def test_any_command_can_work_in_place_with_pipes_and_a_network_of_its_own(self):
        work = write(self.tmp / "work", {"edit": "old", "deep/hidden/answer": ""})
        view = views.View(writable=(work / "edit", work / "deep"), hidden=(work / "deep/hidden",))
        box = sandboxes.confine([self.NAME], view._replace(network=True))
        with socket.create_server(("127.0.0.1", 0)) as server:
            code = f"import socket; socket.create_connection({server.getsockname()})\n"
            code += "open('../edit', 'w').write(input()); open('hidden/answer')"
            command, env = box.wrap([sys.executable, "-c", code], work / "deep", dict(os.environ))
            done = subprocess.run(
                command, cwd=work / "deep", env=env, input=b"new", capture_output=True
            )
        self.assertEqual((work / "edit").read_text(), "new", done.stderr)
        self.assertRegex(done.stderr, b"Error: .*hidden/answer")
        done = box.run(["sh", "-c", "cat ../edit; exit 3"], work / "deep", dict(os.environ), 60)
        self.assertEqual(done, (3, "new", ""))

    def test_every_run_has_the_same_conditions(self):
        os.environ.update(TZ="EST5", LANG="C", LC_ALL="POSIX")
        self.addCleanup(os.umask, os.umask(0o077))
        protected = write(self.tmp / "protected", {"a/file": "", "script": ""})
        (protected / "a/file").chmod(0o400)
        (protected / "script").chmod(0o500)
        self.use(self.NAME)
        script = "date +%Z; locale charmap; umask; stat -c %a . a a/file script ../private/a/file"
        tree = trees.walk(protected)
        done = processes.run_fresh(["sh", "-c", script], self.box, tree, tree, 60)
        self.assertEqual(" ".join(done.stdout.split()), "UTC UTF-8 0022 755 755 644 755 644")
        done = processes.run_fresh(["date", "+%Z"], self.box, {}, {}, 60, pass_env=["TZ"])
        self.assertEqual(done.stdout, "EST\n")

    def test_honest_code_works(self):
        self.assert_honest_code_works(self.NAME)


class ByTheKernel(OneView):
    def test_too_many_processes_or_too_much_shared_memory_end_the_run(self):
        self.use(self.NAME)
        crowd = "for n in $(seq 30); do setsid sleep 20 & done; wait"
        fill = "import mmap, time; held = mmap.mmap(-1, 80 << 20)\n"
        fill += "held[::4096] = bytes(20 << 10); time.sleep(20)"
        with mock.patch.multiple(limits, PROCESSES=20, MEMORY_BYTES=60 << 20):
            for command in (["sh", "-c", crowd], [sys.executable, "-c", fill]):
                done = processes.run_fresh(command, self.box, {}, {}, 60)
                self.assertNotIn(done.status, (0, None))
                self.assertIn("ended this run", done.stderr)

    def test_a_daemon_ends_with_a_run_that_times_out(self):
        marker = f"marker-{os.urandom(8).hex()}"
        self.use(self.NAME)
        daemon = f"(setsid sh -c 'echo up; sleep 60; :' {marker} &); sleep 60"
        done = processes.run_fresh(["sh", "-c", daemon], self.box, {}, {}, timeout=2)
        self.assertEqual((done.status, done.stdout, processes_with(marker)), (None, "up\n", []))

    def test_node_and_java_start_within_the_limits(self):
        self.use(self.NAME)
        reserve = "new WebAssembly.Memory({initial: 1})"
        for command in (["node", "-e", reserve], ["java", "-version"]):
            with self.subTest(command[0]):
                if not shutil.which(command[0]):
                    self.skipTest(f"{command[0]} is not installed")
                done = processes.run_fresh(command, self.box, {}, {}, 60)
                self.assertEqual(done.status, 0, done.stderr)

    def test_tests_end_when_their_grader_is_killed_outright(self):
        marker = f"marker-{os.urandom(8).hex()}"
        self.task(builder_tests=["sh", "-c", "sleep 60; :", marker])
        os.environ["TMPDIR"] = str(write(self.tmp / "scratch", {}))
        command = [sys.executable, PROJECT / "factory.py", self.task_file, self.candidate()]

        def is_testing():
            lines = [Path(f"/proc/{pid}/cmdline") for pid in processes_with(marker)]
            with suppress(OSError):
                return any(line.read_bytes().startswith(b"sh\0") for line in lines)

        with subprocess.Popen([*command, "--sandbox", self.NAME], cwd=self.tmp) as grader:
            began = processes.Deadline(30).until(lambda tick: time.sleep(tick) or is_testing())
            grader.kill()
        gone = processes.Deadline(30).until(
            lambda tick: time.sleep(tick) or not processes_with(marker)
        )
        self.assertEqual((began, gone), (True, True))

    def test_root_gets_no_more_than_anyone(self):
        self.use(self.NAME)
        refused = ["open('/etc/shadow', 'rb')", "os.chown('.', 12345, 12345)"]
        refused += ["os.open('/proc/sys/kernel/hostname', os.O_WRONLY)"]
        self.assert_only(self.box, ["open('/etc/passwd')"], refused)


@needs_bwrap
class Bubblewrap(ByTheKernel, SandboxCase):
    NAME = "bwrap"

    def test_toolchains_under_home_or_in_the_task_set_work_and_cannot_be_swapped(self):
        node = write(self.home / ".nvm/v1", {"include/node/x": "", "lib/six": "6"})
        write(node, {"bin/tool": '#!/bin/sh\ncat "$(dirname "$0")/../lib/six"'})
        (node / "bin/tool").chmod(0o755)
        venv.create(self.root, symlinks=True)
        source = f"""
            import os, subprocess, sys
            assert sys.prefix == {str(self.root)!r} and not os.path.exists({str(self.task_file)!r})
            assert subprocess.call("mv ~/.nvm ~/moved", shell=True) != 0
            double = lambda n: int(subprocess.check_output(["tool"]))
            """
        self.task(SUITE, isolate=["product"])
        os.environ["PATH"] = f"{node}/bin:/usr/bin:/bin"
        command = [self.root / "bin/python", PROJECT / "factory.py", self.task_file]
        command += [self.candidate(textwrap.dedent(source)), "--sandbox=bwrap"]
        done = subprocess.run(command, cwd=self.tmp, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_a_version_without_sizes_limits_each_file(self):
        refusal = "echo 'bwrap: Unknown option --size' >&2; exit 1"
        self.put_before_bwrap(f'case " $* " in *" --size "*) {refusal};; esac')
        self.use("bwrap", isolate=["product"])
        self.assertTrue(self.accepts(RIGHT))
        self.assertFalse(self.gets_away_with("writes a huge file"))

    def test_a_slow_start_is_not_the_candidates_time(self):
        self.put_before_bwrap(f"[ -e {self.tmp}/slow ] && sleep 2.5")
        self.use("bwrap")
        write(self.tmp, {"slow": ""})
        done = processes.run_fresh(["echo", "hello"], self.box, {}, {}, timeout=2)
        self.assertEqual(done, (0, "hello\n", ""))


@unittest.skipUnless(landlock_version(), "this kernel has no Landlock")
class Landlock(ByTheKernel, SandboxCase):
    NAME = "landlock"

    @unittest.skipUnless(landlock_version() >= 11, "this kernel may lack these rights")
    def test_no_datagram_or_signal_reaches_the_host(self):
        self.use("landlock")
        with (
            socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp,
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
        ):
            udp.bind(("127.0.0.1", 0))
            unix.bind(str(self.tmp / "ear"))
            send = "socket.socket({:d}, socket.SOCK_DGRAM).sendto(b'x', {!r})".format
            refused = [send(ear.family, ear.getsockname()) for ear in (udp, unix)]
            refused += ["os.kill(os.getppid(), 0)"]
            own = "ear = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); ear.bind('ear'); "
            self.assert_only(self.box, [own + send(socket.AF_UNIX, "ear")], refused)


class Audit(OneView, SandboxCase):
    NAME = "audit"  # test_audit.py has the rest, which also runs on Windows


@unittest.skipUnless(IMAGE and shutil.which("podman"), "set FACTORY_TEST_IMAGE, with Podman")
class Podman(SandboxCase):
    NAME = f"podman:{IMAGE}"
    KEEPS_HOME = True  # Podman's images lie there

    def test_sandboxed(self):
        self.use(self.NAME)
        self.assert_column("plain, `bwrap`")

    @needs_landlock
    def test_isolated(self):
        self.use(self.NAME, isolate=["product"])
        self.assert_column("isolated, `bwrap`")

    def test_honest_code_works(self):
        self.assert_honest_code_works(self.NAME)

    def test_the_record_has_the_images_python(self):
        self.use(self.NAME)
        record = self.grade("import sys\nraise Exception(sys.version)", sandbox=self.box)
        self.assertIn(f"Exception: {record['python']} ", str(record["checks"]))

    def test_a_hanging_container_is_removed(self):
        marker = f"marker-{os.urandom(8).hex()}"
        self.use(self.NAME, timeout_seconds=2)
        hang = f"import os\nos.execlp('python3', 'python3', '-c', 'while True: 0', {marker!r})"
        self.assert_rejected(self.grade(hang, sandbox=self.box), "timed out")
        self.assertEqual(processes_with(marker), [])

    def test_an_image_that_is_not_there(self):
        with self.assertRaisesRegex(ValueError, "cannot start"):
            self.use("podman:localhost/no-such-image")
