"""What the factory's record of a run says, in the forms that the verbs print."""

from __future__ import annotations

from collections.abc import Mapping

from factorykit.base.core import records


def outcomes(record: records.Record) -> dict[str, str]:
    """Each hidden test's outcome; empty if the suite did not run."""
    suite = record["checks"].get("acceptance")
    return dict(suite["tests"]) if suite else {}


def failing(record: records.Record) -> list[str]:
    """Those that never ran come last: what stopped them is among the others."""
    tests = outcomes(record)
    failed = [test for test in tests if tests[test] != "passed"]
    return sorted(failed, key=lambda test: tests[test] == "missing")


def never_ran(record: records.Record) -> list[str]:
    return [test for test, outcome in outcomes(record).items() if outcome == "missing"]


def messages(record: records.Record) -> dict[str, str]:
    """All that each failing test said, for those that said anything."""
    suite = record["checks"].get("acceptance")
    said = suite["messages"] if suite else {}
    return {test: said[test] for test in failing(record) if said.get(test, "").strip()}


def complaints(record: records.Record) -> dict[str, str]:
    """One line of each message, such as `AssertionError: 750 != 751`."""
    suite = record["checks"].get("acceptance")
    typos = suite.get("syntax_errors", []) if suite else []
    said = {test: records.gist(message) for test, message in messages(record).items()}
    for test, line in said.items():  # a syntax error's last line does not say where it is
        places = [typo for typo in typos if line.endswith(typo["message"])]
        if places:
            said[test] += " ({path}, line {line})".format_map(places[0])
    return said


def failures(record: records.Record) -> dict[str, str]:
    """Each test that did not pass, with its complaint or else its outcome."""
    said, tests = complaints(record), outcomes(record)
    return {test: said.get(test, tests[test]) for test in failing(record)}


def ended(record: records.Record) -> records.Ended | None:
    """How the suite ended; None if it never began."""
    suite = record["checks"].get("acceptance")
    return suite["ended"] if suite else None


def tests_passed(record: records.Record) -> str:
    """Such as `6/8 tests passed` or `2/8 tests passed, timed out`; empty if no test ran."""
    suite = record["checks"].get("acceptance")
    if suite is None:
        return ""
    said = records.tally(suite)
    if suite["ended"] != "finished":
        return f"{said}, {suite['ended']}"
    slow = timed_out_tests(record)
    return f"{said}, {len(slow)} timed out" if slow else said


def timed_out_tests(record: records.Record) -> list[str]:
    """Those that ran past the task's limit for a single test."""
    suite = record["checks"].get("acceptance")
    return suite.get("timed_out", []) if suite else []


def hints(record: records.Record) -> list[str]:
    """Rules of the grader that may be why the work was rejected."""
    suite = record["checks"].get("acceptance")
    return suite.get("hints", []) if suite else []


def causes(old: records.Record, new: Mapping[str, object]) -> list[str]:
    """What has changed since a verdict. `new` is a later record, or the keys that it would have.

    What either of them does not say is taken to be the same.
    """
    differ = {key for key, value in new.items() if old.get(key, value) != value}
    found = []
    if differ & {"acceptance_sha256", "pins_sha256"} or not old["checks"]["pin"]["passed"]:
        found.append("suite")
    if "baseline_sha256" in differ:
        found.append("baseline")
    # Pinning writes the hashes of both into the task, so by itself that digest says little.
    if "task_sha256" in differ and not found:
        found.append("task")
    if "factory_sha256" in differ:
        found.append("factory")
    if "python" in differ:
        found.append("python")
    return found


def protection(isolated: bool, sandbox: str) -> str:
    """The level that docs/protection.md describes."""
    if sandbox == "none":
        return "isolated, no sandbox" if isolated else "plain: not isolated, no sandbox"
    if sandbox == "audit":
        guard = "audit only, which stops accidents in Python and no attacker"
        return f"{'isolated' if isolated else 'not isolated'}, {guard}"
    name = f"{sandbox}, the weaker sandbox" if sandbox == "landlock" else sandbox
    if not isolated:
        return f"sandboxed ({name}), not isolated"
    if sandbox in ("bwrap", "landlock", "user+landlock"):
        return f"isolated and sandboxed ({name})"
    caveat = "suite readable without Landlock" if ":" in sandbox else "suite readable"
    return f"isolated and sandboxed ({name}), {caveat}"
