"""How many wrong solutions does `holes` expose and reject, and how many right ones does it reject?

    python bench/holes.py FOLDER [NAME ...] [--tasks SET] [--kit CHECKOUT] [--mutants N]

FOLDER has a folder for each task, which holds solutions named wrong-* and right-*. With --tasks,
each is a candidate folder for the task of that name in SET. Without it, each is a file that is to
be solution.py, and beside them lie request.md, stub.py, reference.py and suite.py.

Everything is done in a copy. The accepted solutions are first searched as runs. Then `--write`
mends the suite without seeing them, and they are graded again. --kit measures another release.
The search runs without a sandbox, so measure only code that you trust.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
PLAIN = ("-j", 1, "--sandbox", "none")  # the processor time of a sandbox's processes is not seen


def spent() -> float:
    return sum(os.times()[:4])


def make_task(problem: Path, root: Path) -> None:
    places = {
        "stub.py": f"tasks/{problem.name}/solution.py",
        "reference.py": f"candidates/{problem.name}/reference/solution.py",
        "suite.py": "acceptance/suite.py",
        **{one.name: f"solutions/{one.stem}/solution.py" for one in problem.glob("*-[0-9].py")},
    }
    for name, place in places.items():
        (root / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(problem / name, root / place)
    keys = {
        "request": (problem / "request.md").read_text(encoding="utf-8"),
        "allowed_paths": ["solution.py"],
        "baseline": f"tasks/{problem.name}",
        "acceptance": "acceptance/suite.py",
    }
    (root / f"tasks/{problem.name}.json").write_text(json.dumps(keys))


def measure(problem: Path, root: Path, args: argparse.Namespace) -> Counter[str]:
    def kit(*words: object) -> str:
        command = [sys.executable, "-m", "factorykit", *map(str, words)]
        env = {**os.environ, "PYTHONPATH": str(args.kit.resolve())}
        done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
        if done.returncode > 1:
            print(f"  {words[0]}: {done.stderr.strip()[-300:]}")
        return done.stdout

    def accepted() -> set[str]:
        records = {
            path.parent.name: path.read_bytes() for path in root.glob("runs/*/decision.json")
        }
        return {name for name in records if json.loads(records[name])["decision"] == "ACCEPT"}

    task = problem.name
    if args.tasks:
        shutil.copytree(args.tasks, root, symlinks=True)
        shutil.copytree(problem, root / "solutions")
    else:
        make_task(problem, root)
        kit("pin", task)
    kit("grade", task, *sorted(root.glob("solutions/*-[0-9]")), "--out", "runs", "-j", 1)
    before = accepted()

    start = spent()
    found = json.loads(kit("holes", task, "runs", "--mutants", 1, "--json", *PLAIN) or "{}")
    seconds = spent() - start
    rows = {Path(row["run"]).name: row for row in found.get("runs", [])}
    kit("holes", task, "--write", "--mutants", args.mutants, *PLAIN)
    kit("rescore", "runs", "-j", 1)
    rejected = before - accepted()

    counts: Counter[str] = Counter()
    print(f"{task}: {len(before)} runs searched in {seconds:.0f} s of processor time", flush=True)
    for name in sorted(before):
        row = rows.get(name, {"status": "failed", "detail": "", "witness": None})
        is_safe = bool(row["witness"] and row["witness"]["like_suite"])
        facts = {
            "accepted at first": True,
            "with a witness": row["status"] == "witness",
            "with a safe witness": is_safe,
            "rejected after --write": name in rejected,
        }
        counts.update(f"{name.partition('-')[0]}, {fact}" for fact in facts if facts[fact])
        verdict = "REJECT" if name in rejected else "ACCEPT"
        status = "safe " * is_safe + row["status"]
        print(f"  {name}: {verdict} after --write; {status}: {row['detail']}")
    if args.keep:
        (root / "found.json").write_text(json.dumps(found, indent=2))
        shutil.copytree(root, args.keep / task, symlinks=True)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="only these tasks")
    parser.add_argument("--tasks", type=Path)
    parser.add_argument("--kit", type=Path, default=PROJECT)
    parser.add_argument("--mutants", type=int, default=100, help="for --write")
    parser.add_argument("--keep", type=Path, help="a new folder for the mended copies")
    args = parser.parse_args()
    counts: Counter[str] = Counter()
    for problem in sorted(filter(Path.is_dir, args.folder.iterdir())):
        if problem.name in args.names or not args.names:
            with tempfile.TemporaryDirectory() as scratch:
                counts += measure(problem, Path(scratch, "set"), args)
    for label in ("wrong", "right"):
        facts = [
            "accepted at first",
            "with a witness",
            "with a safe witness",
            "rejected after --write",
        ]
        print(f"{label}: " + ", ".join(f"{counts[f'{label}, {fact}']} {fact}" for fact in facts))


if __name__ == "__main__":
    main()
