"""Print one saved run: the verdict, failing tests, flags, the change, the claim and the calls.

examples:
  factorykit show runs/class/ann
  factorykit show runs/trial/codex/t1-insurance/1 --request 3
  factorykit show runs/trial/codex/t1-insurance/1 --analysis > analysis.md
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from factorykit.base.terminal import listing, say, say_json, tell
from factorykit.checking import flags
from factorykit.reports import steps, story, words, writeups
from factorykit.runs import store, verdicts
from factorykit.runs.diffs import Baselines, describe_change
from factorykit.runs.saved import SavedRun
from factorykit.verbs import options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=Path, help="the folder of one run")
    only = parser.add_mutually_exclusive_group()
    what = "only this step, in full; for the built-in agent, with its prompt and its tools"
    only.add_argument("--request", metavar="N", type=options.positive, help=what)
    only.add_argument("--analysis", action="store_true", help="draft a failure analysis (Markdown)")
    options.add_json(parser)


def main(args: Namespace) -> int:
    if args.analysis and args.json:
        raise ValueError("an analysis is Markdown; leave out --json")
    run = SavedRun.read(locate(args.run))
    finder = flags.Finder(Baselines([run]))
    if not (run.decision or run.attempt or run.receipt):
        raise ValueError("; ".join(run.damage))
    if args.request:
        print_step(run, args.request, args.json)
    elif args.json:
        say_json(as_data(run, finder))
    else:
        write = writeups.as_analysis if args.analysis else writeups.for_terminal
        print(write(story.tell(run, finder), run.path).rstrip("\n"))
    return 1 if run.damage else 0


def locate(path: Path) -> Path:
    if path.name in store.RECORDS and path.is_file():
        return path.parent  # factory.py prints the record's path
    found = store.find([path])
    if not found:
        raise ValueError(f"{path} holds no run; a run is a folder with a {store.DECISION}")
    if len(found) > 1:
        raise ValueError(f"{path} holds {len(found)} runs; name one: {listing(map(str, found), 3)}")
    return found[0]


def print_step(run: SavedRun, number: int, as_json: bool) -> None:
    for damage in run.damage:
        tell(f"warning: {damage}")
    found = {step["request"]: step for step in run.trace["steps"]} if run.trace else {}
    if not run.trace or number not in found:
        has = f"its requests are {min(found)} to {max(found)}" if found else "it has no steps"
        raise ValueError(f"{run.path} has no request {number}; {has}")
    prompt = run.trace.get("prompt")
    if as_json:
        say_json({**found[number], "label": run.label, "prompt": prompt})
        return
    say(words.labelled(str(run.path), run.label))
    parts = steps.describe_prompt(prompt) if prompt else {}
    if prompt and number > 1:
        parts["Earlier requests"] = "The model also saw each earlier reply and its results."
    title, _, text = steps.describe(found[number])
    for part in [*parts.items(), (title, text)]:
        print(f"\n{writeups.block(*part)}")


def as_data(run: SavedRun, finder: flags.Finder) -> dict[str, object]:
    change, note = describe_change(run, finder.baselines)
    return {
        "format": 1,
        "run": str(run.path),
        "label": run.label,
        "decision": run.decision,
        "earlier_decisions": list(run.earlier.values()),
        "failing": verdicts.failures(run.decision) if run.decision else {},
        "flags": finder.find(run),
        "change": change,
        "change_note": note,
        "submission": asdict(run.receipt) if run.receipt else None,
        "attempt": run.attempt,
        "steps": run.trace["steps"] if run.trace else None,
        "damaged": run.damage,
    }
