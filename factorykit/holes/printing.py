"""The result of an analysis, for a person to read."""

from __future__ import annotations

from textwrap import dedent

from factorykit.holes.analysis import MARKS, OUTCOMES, Row
from factorykit.terminal import listing, printable_block, say

HEADINGS = {
    "possibly equivalent": "Possibly equivalent: no input told these from the reference",
    "not searched": "Not searched: each of these may be a hole",
    "allowed": "Allowed by the author",
    "timed out": "Timed out",
    "not judged": "Not judged",
}


def show(result: Row) -> None:
    show_counts(result)
    show_witnesses(result)
    for status, heading in HEADINGS.items():
        if rows := [
            row for row in result["survivors"] + result["undecided"] if row["status"] == status
        ]:
            say()
            say(heading)
            for row in rows:
                show_rival(row)
    show_other_runs(result)
    for key, reason in result["stale_marks"].items():
        say(f"stale mark: {key}: {reason}; remove it from meta.{MARKS}")
    say()
    show_summary(result)


def show_counts(result: Row) -> None:
    counts = result["counts"]
    parts = ", ".join(f"{counts[name.replace(' ', '_')]} {name}" for name in OUTCOMES)
    say(f"{result['task']}: {counts['mutants']} mutants: {parts}")
    if counts["skipped"]:
        say(f"{counts['skipped']} were skipped; to grade all, give --mutants {counts['mutants']}")
    if result["not_mutated"]:
        say(f"not mutated: {listing(result['not_mutated'])}")


def show_witnesses(result: Row) -> None:
    """Each assertion once: a test that is pasted twice is an error."""
    groups: dict[str, list[Row]] = {}
    for row in result["survivors"] + result["runs"]:
        if row["witness"]:
            groups.setdefault(row["witness"]["assertion"], []).append(row)
    for number, (assertion, rows) in enumerate(groups.items(), 1):
        witness = rows[0]["witness"]
        say()
        say(f"Witness {number}" + ("" if witness["like_suite"] else " (unlike the suite's inputs)"))
        for index, line in enumerate(witness["input"]):
            say(f"  {'' if index else 'input:':<11}{line}")
        say(f"  reference: {witness['reference']}")
        for row in rows:
            show_rival(row)
            say(f"    gives:   {row['witness']['candidate']}")
        place = (
            f"into class {witness['paste_into']} of" if witness["paste_into"] else "at the end of"
        )
        say(f"  Paste this {place} {result['suite']}, then run pin:")
        print(f"\n{printable_block(assertion)}", end="")


def show_other_runs(result: Row) -> None:
    skipped: dict[str, list[str]] = {}
    rows = [row for row in result["runs"] if not row["witness"]]
    if rows:
        say()
    for row in rows:
        if row["status"] == "skipped":
            skipped.setdefault(row["detail"], []).append(row["run"])
        else:
            say(f"run {row['run']}: {row['status']}: {row['detail']}")
    for reason, names in skipped.items():
        say(f"skipped, as {reason}: {listing(names)}")


def show_rival(row: Row) -> None:
    if "run" in row:
        say(f"  accepted run {row['run']}")
        return
    detail = f": {row['detail']}" if row["detail"] else ""
    say(f"  {row['path']}:{row['line']}, {row['kind']} [{row['key']}]{detail}")
    code = dedent("\n".join(line[1:] for line in row["diff"])).split("\n")
    for line, text in zip(row["diff"], code):
        say(f"    {line[0]} {text.expandtabs(4)}")


def show_summary(result: Row) -> None:
    rows = result["survivors"] + result["runs"]
    holes, differing = (
        sum(bool(row["witness"]) for row in result[key]) for key in ("survivors", "runs")
    )
    if holes:
        say(f"Survivors with a witness: {holes}. If the request allows one, mark it in the task:")
        say(f'  "meta": {{"{MARKS}": {{"KEY IN BRACKETS": "why the request allows it"}}}}')
    if differing:
        say(f"Accepted runs that differ: {differing}. The request may allow both.")
    if not holes and not differing and not result["error"]:
        say("No witness was found.")
    if unsearched := sum(row["status"] == "not searched" for row in rows):
        say(f"Not searched: {unsearched}. Read those yourself.")
