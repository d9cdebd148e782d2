"""Put an agent through tasks, and keep everything. The same command resumes.

examples:
  factorykit run --agent codex --model gpt-5 --repeat 3 --out runs/codex
  factorykit run --agent 'my-agent --prompt {request}' t1-insurance --out runs/mine
  factorykit run experiment.json --out runs/skills --dry-run
"""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from factorykit import options
from factorykit.run import checks, experiment, hiding, plan, summary
from factorykit.run.experiment import Experiment
from factorykit.run.job import Job
from factorykit.run.ledger import DECIDED, Ledger
from factorykit.run.processes import Stop
from factorykit.run.schedule import Schedule
from factorykit.run.store import Slot
from factorykit.terminal import tell


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    words = "with --agent, task files or ids (default: all); without it, one experiment file"
    add("tasks", metavar="TASK|EXPERIMENT.json", nargs="*", help=words)
    words = "a shell command; or codex, claude, mini or builtin, with any further arguments"
    add("--agent", metavar="COMMAND", help=words)
    add("--out", metavar="DIR", type=Path, required=True, help="where to keep the attempts")
    add("--repeat", metavar="N", type=options.positive, help="attempts at each task (default: 1)")
    add("--model", help="the model for --agent")
    add("--effort", help="the reasoning effort for --agent")
    add("--label", help="a word to keep with each attempt of --agent, such as scripted")
    words = f"for each attempt of --agent (default: {experiment.TIMEOUT_SECONDS})"
    add("--timeout", metavar="SECONDS", type=float, help=words)
    add("--prices", metavar="FILE", type=Path, help="JSON: each model's price for a million tokens")
    add("--max-cost", metavar="AMOUNT", type=float, help="start no attempt once this is spent")
    add("--shard", metavar="I/N", type=shard, default=(1, 1), help="do only part I of N, from 1")
    add("--dry-run", action="store_true", help="show the plan; start and write nothing")
    options.add_grading(parser, jobs=1)
    options.add_json(parser)


def shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 1/4")
    return int(found[1]), int(found[2])


def main(args: Namespace) -> int:
    asked, out = read_experiment(args), args.out.resolve()
    checks.check_experiment(asked, out)
    views = checks.choose_views(asked, out, args.sandbox, args.read_only)
    versions = checks.agent_versions(asked, views)
    frozen = plan.describe(asked, versions)
    plan.require_same(frozen, out)
    ledger = Ledger(plan.slots(asked, out))
    mine = plan.share(ledger.planned, *args.shard)
    if args.dry_run:
        summary.print_plan(frozen, {slot: ledger.entry(slot) for slot in mine}, args.json)
        return 0

    pending = [slot for slot in mine if ledger.entry(slot).result not in DECIDED]
    # Attempts that failed before go last, so that they cannot stop every resume at its start.
    pending.sort(key=lambda slot: ledger.entry(slot).result != "missing")
    out.mkdir(parents=True, exist_ok=True)  # only a folder that exists can be hidden
    jobs = prepare(args, asked, frozen, views, pending)
    plan.freeze(frozen, out)
    tell(f"{len(pending)} of {len(mine)} attempts to do.")
    schedule, stop = Schedule(jobs, len(mine), ledger, asked.max_cost), Stop()
    stop.listen()
    schedule.run(args.jobs, stop)
    if stop.asked:
        raise KeyboardInterrupt
    return conclude(args, schedule, mine)


def read_experiment(args: Namespace) -> Experiment:
    prices = experiment.read_object(args.prices) if args.prices else None
    whole = {"repeats": args.repeat, "max_cost": args.max_cost, "prices": prices}
    whole = {key: value for key, value in whole.items() if value is not None}
    own = {key: getattr(args, key) for key in ("agent", "model", "effort", "label")}
    own["timeout_seconds"] = args.timeout
    if args.agent is not None:
        return experiment.build(whole | own | {"tasks": args.tasks or None}, Path.cwd())
    if len(args.tasks) != 1 or not Path(args.tasks[0]).is_file():
        raise ValueError("give --agent COMMAND, or one experiment file that exists; see --help")
    if given := [key for key, value in own.items() if value is not None]:
        raise ValueError(f"with an experiment file, set {given[0]} in the file and not by a flag")
    return experiment.read(Path(args.tasks[0]), whole)


def prepare(
    args: Namespace,
    asked: Experiment,
    frozen: plan.Plan,
    views: dict[str, hiding.View | None],
    pending: list[Slot],
) -> list[Job]:
    """A job for each pending attempt, once this host has accepted the references."""
    needed = {slot.task for slot in pending}
    tasks = {task.id: task for task in asked.tasks if task.id in needed}
    boxes = {name: options.sandbox(args, task, [args.out]) for name, task in tasks.items()}
    checks.check_references([*tasks.values()], boxes, args.jobs)
    conditions = {condition.name: condition for condition in asked.conditions}
    versions = {each["name"]: each["agent_version"] for each in frozen["conditions"]}
    baselines = {each["id"]: each["baseline_sha256"] for each in frozen["tasks"]}
    workplace = hiding.workplace(asked.tasks, args.out)
    return [
        Job(
            slot=slot,
            task=tasks[slot.task],
            condition=conditions[slot.condition],
            version=versions[slot.condition],
            baseline_sha256=baselines[slot.task],
            prices=asked.prices,
            sandbox=boxes[slot.task],
            view=views[slot.condition],
            workplace=workplace,
        )
        for slot in pending
    ]


def conclude(args: Namespace, schedule: Schedule, mine: list[Slot]) -> int:
    entries = {slot: schedule.ledger.entry(slot) for slot in mine}
    results = [entry.result for entry in entries.values()]
    left, stopped = sum(result not in DECIDED for result in results), schedule.halted
    if left and schedule.capped:
        stopped = stopped or f"the cost ceiling of {schedule.ceiling:g} was reached"
    summary.print_results(entries, args.out, stopped, args.json)
    if left:
        cause = f"{stopped}: " if stopped else ""
        remedy = "raise --max-cost" if schedule.capped else "run it again"
        raise ValueError(
            f"{cause}{left} of {len(mine)} attempts have no verdict; {remedy} to resume"
        )
    return 1 if "REJECT" in results else 0
