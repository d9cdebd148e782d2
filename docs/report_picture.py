"""Make docs/report.png: run a scripted experiment, report on it, and photograph the page.

    python docs/report_picture.py [FOLDER]

No model takes part: the stand-in agent below draws its outcome and its token counts by lot.
The task set, the runs and the page are kept in FOLDER if one is given. It needs Chromium.
"""

from __future__ import annotations

import json
import os
import random
import shlex
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve()
# Each task's right body, and a wrong one.
TASKS = {
    "absolute": ("abs(n)", "n"),
    "clamp": ("max(0, min(n, 9))", "min(n, 9)"),
    "digits": ("len(str(abs(n)))", "len(str(n))"),
    "double": ("2 * n", "n * n"),
    "half-up": ("-(-n // 2)", "n // 2"),
    "last-digit": ("abs(n) % 10", "n % 10"),
    "next-ten": ("n + -n % 10", "round(n, -1)"),
    "sign": ("(n > 0) - (n < 0)", "int(n > 0)"),
    "square": ("n * n", "n ^ 2"),
    "triangle": ("n * (n + 1) // 2", "n * n // 2"),
}
# Each condition's chance of success, and its usual number of input tokens.
CONDITIONS = {"plain": (0.25, 20_000), "with-skill": (0.6, 45_000), "high-effort": (0.9, 120_000)}
SUITE = """\
from product.maths import answer

def test_answer():
    for n in (-13, 0, 3, 21):
        assert answer(n) == ({right}), f"answer({{n}}) gave {{answer(n)}}"
"""
BROWSER = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --hide-scrollbars"
BROWSER += " --disable-background-networking --disable-component-update --window-size=1100,1120"


def act(condition: str) -> None:
    """The stand-in agent, which speaks as the built-in one does."""
    task = os.environ["FACTORY_TASK"]
    lot = random.Random(f"{condition} {task} {os.environ['FACTORY_REPEAT']}")
    chance, tokens = CONDITIONS[condition]
    code = f"def answer(n):\n    return {TASKS[task][lot.random() > chance]}\n"
    Path("product/maths.py").write_text(code)
    used = {"input": int(tokens * lot.uniform(0.7, 1.3)), "cached": 0, "output": tokens // 20}
    written = {"path": "product/maths.py", "content": code}
    call = {"id": "c1", "name": "write", "input": written, "result": "written"}
    print(json.dumps({"type": "step", "tokens": used | {"reasoning": 0}, "calls": [call]}))
    print(json.dumps({"type": "end", "stop": "final", "final_message": "Done."}))


def write_task_set(folder: Path) -> None:
    files = {"product/maths.py": "def answer(n):\n    return None\n"}
    for name, (right, _) in TASKS.items():
        files[f"acceptance/{name}.py"] = suite = SUITE.format(right=right)
        task = {"request": f"Make answer(n) give the {name} of n.", "allowed_paths": ["product"]}
        task |= {"acceptance": f"acceptance/{name}.py", "builder_tests": []}
        task |= {"acceptance_sha256": sha256(suite.encode()).hexdigest()}
        files[f"tasks/{name}.json"] = json.dumps(task)
    agent = [sys.executable, str(HERE), "--act"]
    conditions = [{"name": name, "agent": shlex.join([*agent, name])} for name in CONDITIONS]
    experiment = {"label": "scripted", "model": "none", "repeats": 3, "conditions": conditions}
    experiment["prices"] = {"none": {"input": 2, "output": 10}}
    for name, text in (files | {"experiment.json": json.dumps(experiment)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def kit(folder: Path, arguments: str) -> None:
    command = [sys.executable, "-m", "factorykit", *arguments.split()]
    env = os.environ | {"PYTHONPATH": str(HERE.parent.parent)}
    if subprocess.run(command, cwd=folder, env=env).returncode > 1:  # 1 only means a REJECT
        sys.exit(2)


def main(named: list[str]) -> None:
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        sys.exit("ERROR - there is no chromium on PATH")
    with TemporaryDirectory() as scratch:
        folder = Path(named[0] if named else f"{scratch}/set").resolve()
        write_task_set(folder)
        kit(folder, "run experiment.json --out runs/example -j 2")
        kit(folder, "report runs/example --html report.html")
        flags = [*BROWSER.split(), f"--user-data-dir={scratch}/profile"]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        flags += [f"--screenshot={HERE.with_name('report.png')}", (folder / "report.html").as_uri()]
        subprocess.run([browser, *flags], check=True, capture_output=True)


if __name__ == "__main__":
    act(sys.argv[2]) if sys.argv[1:2] == ["--act"] else main(sys.argv[1:])
