"""Make the lesson's four scripted runs again: python lesson/make_runs.py [DIR]

Each goes through `factorykit run`, in a scratch copy of the task set whose request and suite are
varied. They replace the runs of the same names in DIR, by default agent-runs/.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
TASK, RULE = "t1-insurance", ", rounded up to a whole cent,"
MISLEADING = ", rounded to the nearest cent,"
WEAK, MENDED = "lesson/weak_insurance.py", "acceptance/t1_insurance.py"
COPIED_BY_THE_COURSE = ["shipping.py", "test_shipping.py"]  # from the top of a run's folder
RUNS = {  # what the request says of rounding, the script, and the suite
    "run-01-clear": (RULE, "clear.json", WEAK),
    "run-02-implicit": (",", "implicit.json", WEAK),
    "run-03-misleading": (MISLEADING, "nearest.json", WEAK),
    "run-04-misleading-with-the-gap-closed": (MISLEADING, "nearest.json", MENDED),
}


def kit(folder: Path, *arguments: str) -> None:
    env = {**os.environ, "PYTHONPATH": str(PROJECT)}
    done = subprocess.run([sys.executable, "-m", "factorykit", *arguments], cwd=folder, env=env)
    if done.returncode not in (0, 1):  # 1 is a finding, such as a REJECT
        sys.exit(done.returncode)


def write_task_set(folder: Path, rule: str, suite: str) -> None:
    for part in ("product", f"candidates/{TASK}/reference", "lesson/scripts"):
        shutil.copytree(PROJECT / part, folder / part)
    (folder / "acceptance").mkdir()
    shutil.copyfile(PROJECT / suite, folder / MENDED)
    task = json.loads((PROJECT / f"tasks/{TASK}.json").read_bytes())
    if RULE not in task["request"]:
        sys.exit(f"ERROR - the request of {TASK} no longer says {RULE!r}; update RULE")
    task["request"] = task["request"].replace(RULE, rule)
    (folder / "tasks").mkdir()
    (folder / f"tasks/{TASK}.json").write_text(json.dumps(task))
    kit(folder, "pin", TASK)


def make_run(target: Path, rule: str, script: str, suite: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_task_set(folder, rule, suite)
        agent = f"builtin --script lesson/scripts/{script}"
        kit(folder, "run", TASK, "--agent", agent, "--label", "scripted", "--out", "runs")
        (decision,) = folder.glob(f"runs/*/{TASK}/*/decision.json")
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(decision.parent, target)
    for name in COPIED_BY_THE_COURSE:
        shutil.copyfile(target / "candidate/product" / name, target / name)


if __name__ == "__main__":
    out = Path(sys.argv[1]) if sys.argv[1:] else PROJECT / "agent-runs"
    for name, variation in RUNS.items():
        make_run(out / name, *variation)
