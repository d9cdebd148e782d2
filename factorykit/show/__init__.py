"""Print one saved run: the verdict, failing assertions, the change, the claim and the calls.

examples:
  factorykit show runs/class/ann
  factorykit show runs/trial/codex/t1-insurance/1 --request 3
  factorykit show runs/trial/codex/t1-insurance/1 --analysis > analysis.md
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from factorykit import options, runs, story
from factorykit.diffs import Baselines, describe_change
from factorykit.saved import SavedRun
from factorykit.shapes import Step
from factorykit.show import analysis
from factorykit.terminal import listing, printable_block, say, say_json, tell

STEP_CHARACTERS = 3000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=Path, help="the folder of one run")
    only = parser.add_mutually_exclusive_group()
    only.add_argument(
        "--request", metavar="N", type=options.positive, help="only this step, in full"
    )
    only.add_argument(
        "--analysis", action="store_true", help="draft a failure analysis in Markdown"
    )
    options.add_json(parser)


def main(args: Namespace) -> int:
    if args.analysis and args.json:
        raise ValueError("an analysis is Markdown; leave out --json")
    run = SavedRun.read(locate(args.run))
    if not run.decision and not run.attempt:
        raise ValueError("; ".join(run.damage))
    if args.request:
        print_step(run, find_step(run, args.request), args.json)
    elif args.analysis:
        print(analysis.draft(run, Baselines()), end="")
    elif args.json:
        say_json(as_data(run))
    else:
        print_run(run)
    return 1 if run.damage else 0


def locate(path: Path) -> Path:
    if path.name in ("decision.json", "attempt.json") and path.is_file():
        return path.parent  # factory.py prints the record's path
    found = runs.find([path])
    if not found:
        raise ValueError(f"{path} holds no run; a run is a folder with a decision.json")
    if len(found) > 1:
        raise ValueError(f"{path} holds {len(found)} runs; name one: {listing(map(str, found), 3)}")
    return found[0]


def find_step(run: SavedRun, number: int) -> Step:
    for damage in run.damage:
        tell(f"warning: {damage}")
    steps = {step["request"]: step for step in run.steps or []}
    if number not in steps:
        has = f"its requests are {min(steps)} to {max(steps)}" if steps else "it has no steps"
        raise ValueError(f"{run.path} has no request {number}; {has}")
    return steps[number]


def print_step(run: SavedRun, step: Step, as_json: bool) -> None:
    label = run.label
    if as_json:
        say_json({**step, "label": label})
    else:
        say(f"{run.path} [{label}]" if label else run.path)
        print_part(story.step_part(step))


def print_run(run: SavedRun) -> None:
    say(story.headline(run))
    for name, value, _ in [("run", str(run.path), ""), *story.facts(run)]:
        say(f"{name:<18}{value}")
    for part in story.parts(run, Baselines()):
        if part.title.startswith("Request "):
            hint = f"see --{part.title.lower()}"
            part = part._replace(text=story.shorten(part.text, STEP_CHARACTERS, hint))
        print_part(part)


def print_part(part: story.Part) -> None:
    """Indented, so that nothing an agent wrote can pass for a verdict or a heading."""
    say()
    say(part.title)
    for text in filter(None, [part.note, part.text]):
        print(story.indent(printable_block(text), "  "))


def as_data(run: SavedRun) -> dict[str, object]:
    change, note = describe_change(run, Baselines())
    return {
        "format": 1,
        "run": str(run.path),
        "label": run.label,
        "decision": run.decision,
        "earlier_decisions": list(run.earlier.values()),
        "failing": story.failures(run.decision),
        "change": change,
        "change_note": note,
        "attempt": run.attempt,
        "steps": run.steps,
        "damaged": run.damage,
    }
