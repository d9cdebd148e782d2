"""The result of an analysis, for a person to read."""

from __future__ import annotations

from textwrap import dedent

from factorykit.base.terminal import listing, printable_block, say
from factorykit.holes.results import MARKS, MutantRow, Question, Result, RunRow, Witness

Rows = list["MutantRow | RunRow"]
MOST_LINES = 8  # of a new test
HEADINGS = {
    "possibly equivalent": "Possibly equivalent: no input told these from the reference",
    "not searched": "Not searched: each of these may be a hole",
    "allowed": "Allowed by the author",
    "timed out": "Timed out",
    "not judged": "Not judged",
}


def show(result: Result, was_mended: bool) -> None:
    show_written(result)
    show_counts(result)
    witnesses, questions = differences(result)
    for number, rows in enumerate(witnesses, 1):
        show_difference(f"Witness {number}", rows)
    for number, rows in enumerate(questions, 1):
        show_difference(f"Question {number}", rows)
    show_unreached(result)
    show_other_mutants(result)
    show_other_runs(result)
    for key, reason in result.stale_marks.items():
        say(f"stale mark: {key}: {reason}; remove it from meta.{MARKS}")
    say()
    show_summary(result, len(questions))
    if was_mended:
        show_what_changed(result)


def show_written(result: Result) -> None:
    for file in dict.fromkeys(test.file for test in result.written):
        say(f"Added to {file}:")
        tests = [test for test in result.written if test.file == file]
        for test in (test for test in tests if test.rejects):
            say(f"  a test that catches {len(test.rejects)} of the mistakes that got through")
            show_lines(test.input)
        if others := [line for test in tests if not test.rejects for line in test.input]:
            say("  tests for what the suite never tried")
            show_lines(others)
        say()


def show_lines(statements: list[str]) -> None:
    statements = "\n".join(statements).split("\n")
    for statement in statements[:MOST_LINES]:
        say(f"    {statement}")
    if statements[MOST_LINES:]:
        say(f"    and {len(statements) - MOST_LINES} more lines")


def show_counts(result: Result) -> None:
    counts = result.counts
    say(
        f"{result.task}: {counts.mutants} mutants: {counts.caught} caught, "
        f"{counts.survived} survived, {counts.timed_out} timed out, {counts.not_judged} not judged"
    )
    if counts.skipped:
        say(f"{counts.skipped} were skipped; to grade all, give --mutants {counts.mutants}")
    if result.not_mutated:
        say(f"not mutated: {listing(result.not_mutated)}")


def differences(result: Result) -> tuple[list[Rows], list[Rows]]:
    """The witnesses and the questions. Each is shown once: a test pasted twice is an error."""
    witnesses: dict[str, Rows] = {}
    questions: dict[str, Rows] = {}
    for row in result.rivals():
        if found := row.witness or row.question:
            groups = witnesses if row.witness and row.witness.like_suite else questions
            groups.setdefault(repr((found.input, bool(row.witness))), []).append(row)
    return list(witnesses.values()), list(questions.values())


def difference_in(row: MutantRow | RunRow) -> Question:
    found = row.witness or row.question
    assert found
    return found


def show_difference(title: str, rows: Rows) -> None:
    first = difference_in(rows[0])
    say()
    say(title)
    for index, line in enumerate("\n".join(first.input).split("\n")):
        say(f"  {'' if index else 'input:':<11}{line}")
    say(f"  reference: {first.reference}")
    say(f"  baseline:  {first.baseline}")
    for row in rows:
        show_rival(row)
        say(f"    gives:   {difference_in(row).candidate}")
        if row.detail:
            say(f"    note:    {row.detail}")
    if isinstance(first, Witness):
        verb = "Paste" if first.like_suite else "If the request covers this input, paste"
        place = f"into class {first.paste_into} of" if first.paste_into else "at the end of"
        say(f"  {verb} this {place} {first.file}, then run pin:")
        print(f"\n{printable_block(first.assertion)}", end="")


def show_unreached(result: Result) -> None:
    if result.unreached:
        say()
        say("Inputs of kinds that the suite never tries")
        show_lines([line for test in result.unreached for line in test.input])


def show_other_mutants(result: Result) -> None:
    for status, heading in HEADINGS.items():
        rows = [row for row in result.survivors + result.undecided if row.status == status]
        if rows:
            say()
            say(heading)
        for row in rows:
            show_rival(row, f": {row.detail}" if row.detail else "")


def show_other_runs(result: Result) -> None:
    skipped: dict[str, list[str]] = {}
    rows = [row for row in result.runs if not row.witness and not row.question]
    if rows:
        say()
    for row in rows:
        if row.status == "skipped":
            skipped.setdefault(row.detail, []).append(row.run)
        else:
            say(f"run {row.run}: {row.status}: {row.detail}")
    for reason, names in skipped.items():
        say(f"skipped, as {reason}: {listing(names)}")


def show_rival(row: MutantRow | RunRow, detail: str = "") -> None:
    if isinstance(row, RunRow):
        say(f"  accepted run {row.run}")
        return
    say(f"  {row.path}:{row.line}, {row.kind} [{row.key}]{detail}")
    code = dedent("\n".join(line[1:] for line in row.diff)).split("\n")
    for line, text in zip(row.diff, code):
        say(f"    {line[0]} {text.expandtabs(4)}")


def show_summary(result: Result, questions: int) -> None:
    holes = sum(bool(row.witness and row.witness.like_suite) for row in result.survivors)
    differing = sum(bool(row.witness) for row in result.runs)
    unsearched = sum(row.status == "not searched" for row in result.rivals())
    if holes:
        say(f"Survivors with a witness: {holes}. If the request allows one, mark it in the task:")
        say(f'  "meta": {{"{MARKS}": {{"KEY IN BRACKETS": "why the request allows it"}}}}')
    if differing:
        say(f"Accepted runs that differ: {differing}. The request may allow both.")
    if not any(row.witness for row in result.rivals()) and not result.error:
        say("No witness was found.")
    if questions:
        say(f"Questions: {questions}. Their tests are never written for you.")
        say(f"  Say which inputs the request covers in candidates/{result.task}/domain.py.")
        say("  docs/holes.md shows how.")
    if unsearched:
        say(f"Not searched: {unsearched}. Read those yourself.")
    if holes or result.unreached:
        say(f"To add tests for these inputs, and pin them: factorykit holes {result.task} --write")


def show_what_changed(result: Result) -> None:
    if not result.written:
        say("There was no fair test left to add, so nothing changed.")
        return
    say(f"Tests added and pinned: {len(result.written)}. Read them against the request.")
    say("Saved runs keep their old verdicts until you run: factorykit rescore RUNS")
