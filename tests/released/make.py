"""Make a release's fixture with that release's own code: python tests/released/make.py COMMIT OUT

The zip holds a task set, graded and rescored runs, and half of an experiment. printed/ has what
that release said about them. A fixture is made once, when a format is released, and never again.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
SOLVER = "cp -r {here}/candidates/$FACTORY_TASK/reference/. ."
EXPERIMENT = ["run", "bugfix", "feature", "--agent", SOLVER, "--repeat=2", "--out=runs/experiment"]


def append(path, text):
    path.write_text(path.read_text() + text)


def fill(root, code):
    def kit(*words):
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(code), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-m", "factorykit", *words]
        done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            sys.exit(done.stderr)
        return done.stdout

    for kind in ("bugfix", "feature", "refactor"):
        kit("new", kind, "--type", kind, "--sandbox=none")
    (root / "acceptance/support/mine.py").write_text("ANSWER = 42\n")
    test = "\n\ndef test_mine():\n    from support import mine\n    assert mine.ANSWER == 42\n"
    append(root / "acceptance/feature.py", test)
    kit("pin", "feature", "--sandbox=none")

    kit("start", "bugfix", "untouched")
    for kind in ("bugfix", "feature", "refactor"):
        candidates = [
            f"candidates/{kind}/{name}" for name in os.listdir(root / "candidates" / kind)
        ]
        candidates += ["untouched"] if kind == "bugfix" else []
        kit("grade", kind, *candidates, f"--out=runs/graded/{kind}", "--sandbox=none")
    kit("rescore", "runs/graded/bugfix", "--force", "--sandbox=none")
    kit(*EXPERIMENT, "--shard=1/2", "--sandbox=none")

    (root / "printed").mkdir()
    (root / "printed/graded.json").write_text(kit("report", "runs/graded", "--json"))
    (root / "printed/experiment.json").write_text(kit("report", "runs/experiment", "--json"))
    shown = kit("show", "runs/graded/bugfix/untouched", "--json")
    (root / "printed/show.json").write_text(shown)


def main(commit, out):
    with tempfile.TemporaryDirectory() as scratch:
        code, root = Path(scratch, "code"), Path(scratch, "set")
        code.mkdir()
        root.mkdir()
        archive = subprocess.check_output(["git", "-C", PROJECT, "archive", commit])
        subprocess.run(["tar", "x", "-C", code], input=archive, check=True)
        fill(root, code)
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as fixture:
            for path in sorted(root.rglob("*")):
                fixture.write(path, path.relative_to(root))


if __name__ == "__main__":
    main(*sys.argv[1:])
