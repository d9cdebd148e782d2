"""A run from a warm parent is what a cold one would have been. test_protection has its table."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import unittest
import venv
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import factorykit
from factorykit.base.core import bubblewrap, limits, processes, stamps, trees
from factorykit.judging import sandboxes
from factorykit.judging.warm import parents, sandbox
from factorykit.tasks import finding
from tests.helpers import PROJECT, RIGHT, SOURCE, SUITE, WRONG, TaskSetCase, bwrap_works, write

HAS_PYTEST = bool(find_spec("pytest"))  # for this Python: one on PATH starts cold
PYTEST = {
    "suite": "from support import junit\nload_tests = junit.suite('pytest', hidden='acceptance/x')",
    "pinned": {"acceptance/x/test_x.py": SUITE},
}
KINDS = [{}, {"isolate": ["product"]}, *([PYTEST] if HAS_PYTEST else [])]
FACTS = """
import sys
facts = {"modules": sorted(at for at in sys.modules if "_runner" not in at), "depth": 0}
import gc, json, os, re
try:
    while sys._getframe(facts["depth"]): facts["depth"] += 1
except ValueError: pass
own = "Umask|[UG]id:|Groups|Cap|NoNew|Seccomp|Sig[BI]|Cpus"
facts["status"] = [line for line in open("/proc/self/status") if re.match(own, line)]
facts["limits"] = open("/proc/self/limits").read()
facts["python"] = [sys.path, sys.argv[1:], sys.flags, hash("a"), gc.isenabled(), sys.executable]
facts["process"] = [dict(os.environ), os.getcwd(), os.readlink("/proc/self") == str(os.getpid())]
facts["main"] = getattr(sys.modules["__main__"], "__file__", None)
facts["descriptors"] = len(os.listdir("/proc/self/fd"))
home = os.environ["HOME"]
for at in f"/ . .. ../private /tmp /var/tmp /dev /dev/shm /dev/pts /proc/sys /usr {home}".split():
    facts[at] = [sorted(os.listdir(at)), os.stat(at).st_mode, os.access(at, os.W_OK)]
facts["room"] = [os.statvfs(at).f_blocks >> 10 for at in (".", "/tmp", "/dev/shm", home)]
with open(f"/proc/{os.getppid()}/fd/2" if "pytest" in sys.modules else 2, "w") as heard:
    print("FACTS", re.sub(r"run-\\w+", "run", json.dumps(facts)), file=heard)
"""
# It fails if it finds any of what it then leaves.
LITTER = """
import ctypes, os, pty, socket, subprocess, sys, unittest
for folder in (".", "..", "/tmp", "/var/tmp", "/dev/shm", os.environ["HOME"], os.environ["TMPDIR"]):
    open(f"{folder}/litter", "x").close()
assert ctypes.CDLL(None).shmget(7, 4096, 0o3600) >= 0  # a new one, or none
assert os.ttyname(pty.openpty()[1]) == "/dev/pts/0"
server = socket.socket()
server.bind(("127.0.0.1", 4567))
server.listen()
socket.create_connection(("127.0.0.1", 4567))
server.accept()[0].close()  # which keeps the port taken for a minute
names = [open(f"/proc/{pid}/comm").read() for pid in os.listdir("/proc") if pid.isdigit()]
assert "sleep\\n" not in names and not hasattr(unittest, "litter")
unittest.litter = subprocess.Popen(["sleep", "60"], start_new_session=True)
"""
SEARCH = """
import re
with open("/proc/self/mem", "rb", 0) as memory:
    for start, end in re.findall(r"(?m)^(\\w+)-(\\w+) rw", open("/proc/self/maps").read()):
        memory.seek(int(start, 16))
        assert not re.search(rb"se[c]ret-of-\\w+", memory.read(int(end, 16) - int(start, 16)))
"""


@unittest.skipUnless(bwrap_works(), "bubblewrap does not work here")
class WarmParent(TaskSetCase):
    def setUp(self):
        super().setUp()
        self.patch(sandbox, "COLD_RUNS", 0)
        real = bubblewrap.Bubblewrap.run_fresh
        self.cold = self.patch(bubblewrap.Bubblewrap, "run_fresh", autospec=True, side_effect=real)
        self.addCleanup(sandbox.seat_for.cache_clear)
        self.started = []
        self.patch(parents, "Popen", self.start)
        self.task()

    def start(self, *arguments, **options):
        self.started.append(subprocess.Popen(*arguments, **options))
        return self.started[-1]

    def patch(self, *arguments, **options):
        patch = mock.patch.object(*arguments, **options)
        self.addCleanup(patch.stop)
        return patch.start()

    def cold_runs(self):
        return sum(bool(sandbox.kind_of(call.args[1])) for call in self.cold.call_args_list)

    def decide(self, files=RIGHT):
        return factorykit.decide(self.task_file, self.candidate(files))

    def both(self, files):
        """The suite's run, warm and cold."""
        before = self.cold_runs()
        warm = self.decide(files)
        self.assertEqual((self.cold_runs(), warm["sandbox"]), (before, "bwrap"))
        with mock.patch.object(sandbox, "kind_of", return_value=None):
            return warm["checks"]["acceptance"], self.decide(files)["checks"]["acceptance"]

    def test_a_run_finds_itself_in_the_same_conditions(self):
        self.addCleanup(os.umask, os.umask(0o077))
        finished, heard = processes.Child.finished, []

        def listen(child, status):
            done = finished(child, status)
            heard.extend(map(json.loads, re.findall("FACTS (.*)", done.stderr)))
            return done

        self.patch(processes.Child, "finished", listen)
        for keys in KINDS:
            self.task(**keys)
            heard.clear()
            self.both(FACTS + WRONG)
            warm, cold = heard[0], heard[-1]
            self.assertLessEqual(warm.pop("descriptors"), cold.pop("descriptors"))
            self.assertEqual({*warm.pop("modules")}, {*cold.pop("modules")})
            for name in cold:
                with self.subTest(name, keys=list(keys)):
                    self.assertEqual(warm[name], cold[name])

    def test_the_builders_tests_run_alike(self):
        mine = (
            "import difflib, unittest\nclass A(unittest.TestCase): test_a = lambda _: difflib.mine"
        )
        box = sandboxes.choose("bwrap", finding.read(self.task(allowed_paths=["."])))
        for files in ({}, {"difflib.py": "mine = 1"}):
            files = {SOURCE: RIGHT, "product/test_mine.py": mine, **files}
            warm, cold = (
                self.grade(files, sandbox=each, builder_tests=True)["checks"]["builder_tests"]
                for each in (box, box.cold)
            )
            expected = "green, 1 run" if "difflib.py" in files else "red, 1 run"
            self.assertEqual((warm["summary"], cold["summary"]), (expected, expected))
        self.assertEqual(self.cold_runs(), 4)

    def test_an_isolated_process_has_the_parts_of_the_runner_that_it_loads_late(self):
        self.task(isolate=["product"], partial_credit="all_tests")
        warm, cold = self.both(f"{RIGHT}input()")  # which takes a forgiving import
        self.assertEqual(warm["tests"], cold["tests"])
        self.assertIn("passed", warm["tests"].values())

    def test_any_suite_may_use_a_helper_that_starts_a_program(self):
        suite = "from support import script\n"
        suite += "load_tests = script.suite('python product/maths.py', cases='acceptance/double')"
        self.task(suite, {"acceptance/double/a.in": "", "acceptance/double/a.out": "1"})
        self.assert_accepted(self.decide("print(1)"))
        self.assertEqual(self.cold_runs(), 0)

    def test_nothing_of_one_run_reaches_the_next(self):
        for keys in KINDS[:2]:
            self.task(**keys)
            self.assert_accepted(self.decide(f"{LITTER}{RIGHT}# secret-of-another"))
            self.assert_accepted(self.decide(LITTER + SEARCH + RIGHT))
        self.assertEqual(self.cold_runs(), 0)

    def test_an_isolated_candidate_has_no_suite_in_its_memory(self):
        self.task(SUITE + "KEY = 'secret-of-the-suite'", isolate=["product"])
        self.assert_rejected(self.decide(SEARCH + RIGHT))  # by the plain run, which has it
        guarded = f"import os\nif not os.listdir('../private'):\n    exec({SEARCH!r})\n"
        self.assert_accepted(self.decide(guarded + RIGHT))

    def test_decoys_have_new_names_each_time(self):
        names = "import unittest\nraise OSError(vars(unittest.TestCase.__subclasses__()[-1]))"
        found = [set(re.findall(r"test_[0-9a-f]{12}", str(self.decide(names)))) for _ in range(2)]
        self.assertTrue(found[0] and found[0].isdisjoint(found[1]), found)

    def test_every_way_of_ending_reads_the_same(self):
        endings = [
            "import atexit, os\natexit.register(os._exit, 7)",
            "import os\nos.kill(os.getpid(), 9)",
            "import os\nos.killpg(0, 9)",
            "import os\nos._exit(3)",
        ]
        for keys, ending in [*zip(KINDS[::-1] * 2, endings), *zip(KINDS * 2, endings)]:
            with self.subTest(ending, keys=list(keys)):
                self.task(**keys)
                warm, cold = self.both(f"{ending}\n{RIGHT}")
                self.assertEqual((warm["tests"], warm["ended"]), (cold["tests"], cold["ended"]))

    @unittest.skipUnless(HAS_PYTEST, "pytest is not installed")
    def test_the_workspace_may_hold_a_module_that_the_parent_has_loaded(self):
        suite = PYTEST["suite"].replace("x')", "x', modules=['iniconfig'])")
        tests = "from iniconfig import mine\ndef test_it(): assert mine"
        self.task(suite, {"acceptance/x/test_x.py": tests}, allowed_paths=["."])
        warm, cold = self.both({"iniconfig.py": "mine = True\ndef __getattr__(name): return str"})
        self.assertEqual((warm["passed"], warm["tests"]), (True, cold["tests"]), cold)

    def test_an_edit_of_the_environment_is_noticed(self):
        self.patch(stamps, "TICK_NS", 0)
        venv.create(self.tmp / "venv", symlinks=True)
        [site] = (self.tmp / "venv").glob("lib/*/site-packages")
        write(site, {"early.pth": "import early", "early.py": "factor = 2"})
        lists = {"acceptance/lists/requirements.txt": ""}
        self.task(
            pinned=lists, environment="acceptance/lists", meta={"venv": str(self.tmp / "venv")}
        )
        answer = "from early import factor\ndouble = lambda n: factor * n"
        self.assert_accepted(self.decide(answer))
        self.assertEqual(self.cold_runs(), 0)
        write(site, {"early.py": "factor = 30"})
        self.assert_rejected(self.decide(answer))

    def test_a_timeout_ends_the_run_and_spares_the_parent(self):
        self.task(timeout_seconds=1)
        box = sandboxes.choose("bwrap", finding.read(self.task_file))
        self.assert_rejected(self.grade("while True: pass", sandbox=box), "timed out")
        self.task()
        self.assert_accepted(self.decide())
        self.assertEqual(self.cold_runs(), 0)

    def test_a_parent_that_is_killed_in_mid_run_costs_no_verdict(self):
        wait = parents.starting.wait_within_limits

        def kill_and_wait(*arguments):
            if self.started and not self.cold_runs():
                os.killpg(self.started[0].pid, signal.SIGKILL)
            return wait(*arguments)

        self.patch(parents.starting, "wait_within_limits", kill_and_wait)
        self.assert_accepted(self.decide(f"import time\ntime.sleep(0.5)\n{RIGHT}"))
        self.assertEqual((len(self.started), self.cold_runs()), (1, 1))

    def test_a_child_that_cannot_be_confined_is_no_fault_of_the_candidates(self):
        real = parents.setup

        def with_no_such_user(*arguments):
            keys = json.loads(real(*arguments).data) | {"user": [-1, -1, 99]}
            return trees.File(json.dumps(keys).encode())

        self.patch(parents, "setup", with_no_such_user)
        self.assert_accepted(self.decide())
        self.assertEqual((len(self.started), self.cold_runs()), (1, 1))

    def test_threads_and_a_forked_caller(self):
        with ThreadPoolExecutor(4) as pool:  # the thread that started the parent then ends
            records = list(pool.map(self.decide, [RIGHT, WRONG] * 4))
        self.assertEqual([record["decision"] for record in records], ["ACCEPT", "REJECT"] * 4)
        if not (child := os.fork()):
            try:
                os._exit(int(self.decide()["score"] != 1 or self.cold_runs()))
            finally:
                os._exit(2)
        self.assert_accepted(self.decide())
        self.assertEqual((os.waitpid(child, 0)[1], self.cold_runs()), (0, 0))

    def test_nothing_outlives_a_grader_that_is_stopped(self):
        script = "import factorykit.judging.warm.sandbox as warm, factorykit, sys\n"
        script += "warm.COLD_RUNS = 0\nfactorykit.reward(*sys.argv[1:])"
        folder = self.candidate("import os\nos.system('sleep 100')")
        for number in (signal.SIGINT, signal.SIGKILL):
            command = [sys.executable, "-c", script, self.task_file, folder]
            options = {"stderr": subprocess.DEVNULL, "start_new_session": True}
            with subprocess.Popen(command, cwd=PROJECT, **options) as grader:
                self.wait_until(lambda: "sleep" in map(name_of, limits.members(grader.pid)))
                run = limits.members(grader.pid)
                grader.send_signal(number)
            self.wait_until(lambda run=run: not any(map(name_of, run)))

    def test_an_idle_parent_ends_and_a_few_runs_start_none(self):
        self.patch(parents, "IDLE_SECONDS", 0.2)
        self.patch(sandbox, "COLD_RUNS", 2)
        for _ in range(3):
            self.assert_accepted(self.decide())
        self.assertEqual(self.cold_runs(), 2)
        self.wait_until(lambda: self.started[0].poll() == 0)
        self.assert_accepted(self.decide())

    def wait_until(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)


def name_of(pid):
    """Of a process that is alive."""
    try:
        name, _, rest = Path(f"/proc/{pid}/stat").read_text().partition("(")[2].rpartition(") ")
    except OSError:
        return ""
    return "" if rest.startswith("Z") else name
