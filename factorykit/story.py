"""One run as titled parts, for the terminal and for the report's page."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from factorykit import verdicts
from factorykit.core import records
from factorykit.diffs import Baselines, describe_change, read_lines
from factorykit.saved import SavedRun
from factorykit.shapes import Attempt, Call, Step
from factorykit.spending import Spending
from factorykit.terminal import printable

CHANGE = "Change"
UNMEASURED = {
    "failed_pin": "a pinned file had changed, which is no fault of the builder; run pin, rescore",
    "damaged": "a record is damaged",
}


class Part(NamedTuple):
    title: str
    text: str
    note: str = ""


def headline(run: SavedRun) -> str:
    if run.verdict:
        return verdicts.headline(run.verdict)
    if run.is_missing:
        return "MISSING - nothing was handed in for this task"
    return f"NOT MEASURED - {why_unmeasured(run)}"


def why_unmeasured(run: SavedRun) -> str:
    if run.receipt and run.unmeasured == "not_judged":
        return run.receipt.error or "it has not been judged; run grade again"
    return UNMEASURED.get(run.unmeasured, f"the agent stopped with {run.unmeasured}")


def facts(run: SavedRun) -> list[tuple[str, str, str]]:
    """Each a name, a value, and the record that says so."""
    found = [("label", run.label, "attempt.json")] if run.label else []
    if run.decision:
        found += [(*fact, "decision.json") for fact in decision_facts(run.decision)]
        if run.unmeasured:
            found.append(("not counted", why_unmeasured(run), "decision.json"))
    for name, record in run.earlier.items():
        said = f"{verdicts.headline(record)} (score {record['score']:g})"
        found.append(("before rescoring", said, name))
    if run.attempt:
        found += [
            (*fact, "attempt.json") for fact in attempt_facts(run.attempt, Spending.of(run.tries))
        ]
    return found


def decision_facts(record: records.Record) -> Iterator[tuple[str, str]]:
    yield "task", f"{record['task']} (version {record['task_sha256'][:8]})"
    yield "score", f"{record['score']:g}"
    suite, own = record["checks"].get("acceptance"), record["checks"].get("builder_tests")
    yield "hidden suite", suite.get("summary", "") if suite else "not run"
    yield "own tests", own.get("summary", "") if own else "not run"
    yield "protection", verdicts.protection(record["isolated"], record["sandbox"])


def attempt_facts(attempt: Attempt, spent: Spending) -> Iterator[tuple[str, str]]:
    yield "attempt", f"{attempt['condition']} on {attempt['task']}, repeat {attempt['repeat']}"
    yield (
        "agent",
        ", ".join(filter(None, [attempt.get("agent"), attempt.get("model")])) or "unknown",
    )
    if attempt.get("command"):
        yield "command", str(attempt["command"])
    yield "stopped", attempt["stop"] + (f": {attempt['error']}" if attempt.get("error") else "")
    if tries := attempt.get("earlier_tries"):
        yield "earlier tries", ", ".join(str(one.get("stop")) for one in tries) + " (counted below)"
    yield "seconds", str(spent.seconds)
    yield "tokens", ", ".join(f"{kind} {count}" for kind, count in spent.tokens.items())
    yield "cost", str(spent.cost)
    if attempt.get("task_set_hidden") is False:
        yield "task set", "not hidden: the agent could have read the suite"


def failures(record: records.Record | None) -> dict[str, str]:
    """Each test that did not pass, with what it said."""
    if not record:
        return {}
    said, outcomes = verdicts.complaints(record), verdicts.outcomes(record)
    return {test: said.get(test, str(outcomes[test])) for test in verdicts.failing(record)}


def parts(run: SavedRun, baselines: Baselines) -> Iterator[Part]:
    if run.damage:
        yield Part("Damaged records", "\n".join(map(printable, run.damage)))
    if failed := failures(run.decision):
        lines = [f"{printable(test)}\n    {printable(said)}" for test, said in failed.items()]
        yield Part("Failing tests", "\n".join(lines))
    yield Part(CHANGE, *describe_change(run, baselines))
    if not run.is_attempt:
        return
    claim = (run.attempt.get("final_message") if run.attempt else None) or ""
    yield Part("The agent's final claim", claim, "" if claim else "None was kept.")
    yield request(run)
    if not run.steps:
        yield Part("Trace", "", "No steps were kept. Raw output: stdout.txt and stderr.txt.")
    yield from map(step_part, run.steps or [])


def request(run: SavedRun) -> Part:
    title = "What the agent was told"
    try:
        lines = read_lines(run.path / "request.md")
    except OSError as error:
        return Part(title, "", f"request.md cannot be read: {error.strerror}.")
    if isinstance(lines, str):
        return Part(title, "", f"request.md is {lines}.")
    return Part(title, "".join(lines).strip())


def step_part(step: Step) -> Part:
    blocks = [as_text(step["text"])] if step.get("text") else []
    for call in step["calls"]:
        blocks.append(f"call {call_name(call)}\n{indent(as_text(call.get('input')))}")
        if call.get("result") is None:
            blocks.append("no result: the call was never answered")
        else:
            kind = "error" if call.get("is_error") else "result"
            blocks.append(f"{kind} of {call_name(call)}\n{indent(as_text(call['result']))}")
    return Part(f"Request {step['request']}", "\n".join(blocks))


def call_name(call: Call) -> str:
    return printable(f"{call.get('name')} [{call.get('id')}]")


def as_text(value: object) -> str:
    """Arguments one to a line, with their own lines unfolded."""
    if isinstance(value, dict):
        texts = {key: as_json(item) for key, item in value.items()}
        return "\n".join(
            f"{key}:\n{indent(text)}" if "\n" in text else f"{key}: {text}"
            for key, text in texts.items()
        )
    return as_json(value)


def as_json(value: object) -> str:
    return value.rstrip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def indent(text: str, margin: str = "    ") -> str:
    return margin + text.replace("\n", f"\n{margin}")


def shorten(text: str, most: int, hint: str) -> str:
    """The start and the end: a command's output often ends with what matters."""
    if len(text) <= most + 100:
        return text
    cut = f"\n[{len(text) - most:,} characters left out; {hint}]\n"
    return text[: most - most // 3] + cut + text[len(text) - most // 3 :]
