"""Working out a task's hashes and test lists, and writing them to its file."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from hashlib import sha256
from pathlib import Path
from typing import Any

from factorykit.base.core import Task, factory, helpers, processes, records, scores, tasks, trees
from factorykit.base.files import read_json, repeated_keys, version, write_json
from factorykit.base.terminal import listing
from factorykit.judging import asking
from factorykit.runs import verdicts
from factorykit.tasks import finding

LISTS = ("fail_to_pass", "pass_to_pass")
BLANK = "0" * 64

Keys = dict[str, Any]  # a task file as its author wrote it, not yet checked


@dataclass
class Pinned:
    task: str
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    finding: str | None = None  # why the test lists could not be made


def pin(path: Path, sandbox_for: Callable[[Task], processes.Sandbox]) -> Pinned:
    """Rewrite one task file, whose hashes may be missing or stale."""
    was = version(path)  # its author may save an edit while the tests run
    before = read_keys(path)
    after = before | hashes(path, before)
    unlisted = {key: value for key, value in after.items() if key not in LISTS}
    task = draft(path, unlisted)
    result = Pinned(task.id)
    if was_edited(before, task):
        require_unsolved(task, sandbox_for(task))
    if task.reference.is_dir():
        after |= test_lists(task, sandbox_for(task), result, before.get("pass_to_pass", []))
    else:
        result.warnings.append("no reference, so no test lists; capture one with solution")
        if all_pins(after) != all_pins(before):  # the lists were those of other tests
            after = unlisted

    # Dropping only the released helpers' pins would change the digest, and strand saved runs.
    if after not in (before, without_released_pins(before)):
        describe(without_released_pins(before), after, result)
        write_json(path, after, was)
    result.warnings += misspellings(finding.read(path))
    return result


def read_keys(path: Path) -> Keys:
    keys = read_json(path)
    if not isinstance(keys, dict):
        raise ValueError(f"{path}: a task is one JSON object")
    if repeated := repeated_keys(path):
        raise ValueError(f"{path}: {listing(repeated)} is there twice; keep one")
    return keys


def without_released_pins(keys: Keys) -> Keys:
    pins = keys.get("acceptance_files")
    if not isinstance(pins, dict):
        return keys
    own = {name: pin for name, pin in pins.items() if not helpers.is_released(name, pin)}
    return keys | {"acceptance_files": own}


def was_edited(before: Keys, task: Task) -> bool:
    """Whether the baseline was pinned before, and has changed since."""
    pinned = str(before.get("baseline_sha256", BLANK)).lower()
    return pinned not in (BLANK, task.baseline_sha256)


def require_unsolved(task: Task, sandbox: processes.Sandbox) -> None:
    if asking.try_out(task, {}, sandbox)["decision"] == "ACCEPT":
        raise ValueError(
            f"nothing was pinned: {task.baseline}/ was edited and holds a solution, so doing "
            f"nothing would be accepted. Move your changes to a candidate folder, and restore it"
        )


def misspellings(task: Task) -> Iterator[str]:
    """Names in the task that match nothing. The factory would go on without a word."""
    tests = task.fail_to_pass + task.pass_to_pass
    groups = {group for test in tests for group in scores.groups(test)}
    for key in sorted(task.weights.keys() - groups) if tests else ():
        [nearest] = get_close_matches(key, groups, n=1, cutoff=0)
        yield f"weights names {key}, which is no test or group of tests; did you mean {nearest}?"

    if not task.isolate or not task.reference.is_dir():
        return  # without a reference, the module may be one that the builder is to write
    files = [*task.baseline_files(), *trees.walk(task.reference)]
    modules = {part.partition(".")[0] for name in files for part in name.split("/")}
    for module in sorted({*task.isolate} - modules):
        [nearest] = get_close_matches(module, modules or ["another"], n=1, cutoff=0)
        yield f"isolate names {module}, which is not in the workspace; did you mean {nearest}?"


def draft(path: Path, keys: Keys) -> Task:
    """The task as it would be with these keys. Nothing is written."""
    try:
        return tasks.from_keys(keys, path)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def hashes(path: Path, keys: Keys) -> Keys:
    """The three keys that hold hashes, as the files are now."""
    listed = keys.get("acceptance_files", {})
    if isinstance(listed, (dict, list)):  # an author may list paths alone
        listed = dict.fromkeys(map(str, listed), BLANK)
    blanks = {"acceptance_sha256": BLANK, "acceptance_files": listed, "baseline_sha256": BLANK}
    task = draft(path, keys | blanks)
    pins = {name: pin_of(task.root, name) for name in sorted(files_to_pin(task))}
    return {
        "acceptance_sha256": pins.pop(task.acceptance),
        "acceptance_files": pins,
        "baseline_sha256": trees.digest_tree(task.baseline_files()),
    }


def pin_of(root: Path, name: str) -> str:
    return sha256((root / name).read_bytes()).hexdigest()


def is_unedited(root: Path, helper: str) -> bool:
    """A released helper is still that with the line ends of a Windows checkout."""
    return factory.matches_pin(helper, trees.read(root / helper), helpers.released()[helper])


def files_to_pin(task: Task) -> set[str]:
    """The suite, its folder and environment, the author's helpers, and what is pinned already."""
    if odd := [name for name in task.isolate if not name.isidentifier()]:
        raise ValueError(f"isolate lists top-level modules as they are imported, not {odd[0]}")
    suite = task.acceptance
    names = {name for name in [*task.pins, *used_helpers(task)] if (task.root / name).is_file()}
    for folder in (os.path.splitext(suite)[0], task.environment):
        if folder and (task.root / folder).is_dir():
            names.update(trees.walk(task.root / folder, f"{folder}/"))

    copies = {name for name in names & helpers.released().keys() if is_unedited(task.root, name)}
    return names - copies | {suite}


def used_helpers(task: Task) -> set[str]:
    """The set's own helpers that the suite names, or that those name in turn."""
    try:
        ast.parse(task.suite.read_bytes())
    except SyntaxError as error:
        raise ValueError(f"{task.suite} does not compile: {error}") from None
    folder = task.root / helpers.FOLDER
    unused = trees.walk(folder) if folder.is_dir() else {}
    used = {}
    texts = [task.suite.read_bytes()] if b"support" in task.suite.read_bytes() else []
    for text in texts:  # the list grows meanwhile
        words = {"__init__", *re.findall(r"\w+", text.decode(errors="replace"))}
        for name in [name for name in unused if re.split(r"/|\.py$", name)[0] in words]:
            used[helpers.FOLDER + name] = path = unused.pop(name)
            texts.append(path.read_bytes())
    return set(used)


def test_lists(
    task: Task, sandbox: processes.Sandbox, result: Pinned, known_old: Collection[str] = ()
) -> dict[str, list[str]]:
    fixed = asking.try_out(task, task.reference, sandbox)
    if fixed["decision"] != "ACCEPT":
        result.finding = f"the test lists stay, as the reference got {records.explain(fixed)}"
        result.finding += blame_isolation(task, sandbox)
        return {}
    tests = set(verdicts.outcomes(fixed))
    untouched = verdicts.outcomes(asking.try_out(task, {}, sandbox))
    old = {test for test in tests if untouched.get(test) == "passed"}
    # A test that never got its turn, as after a hang, stays in the list that it was in.
    old |= {test for test in tests & set(known_old) if untouched.get(test, "missing") == "missing"}
    if old == tests:
        result.finding = "no test fails on the baseline; add one that needs the change"
    return {"fail_to_pass": sorted(tests - old), "pass_to_pass": sorted(old)}


def blame_isolation(task: Task, sandbox: processes.Sandbox) -> str:
    """Words to add to a finding, if the rejected reference passes without isolation."""
    plain = task._replace(isolate=[])
    if task.isolate and asking.try_out(plain, task.reference, sandbox)["decision"] == "ACCEPT":
        return '; it fails only because of isolation, so remove "isolate" or test with plain values'
    return ""


def all_pins(keys: Keys) -> dict[str, object]:
    pins = {
        keys["acceptance"]: keys.get("acceptance_sha256"),
        "the baseline": keys.get("baseline_sha256"),
    }
    files = keys.get("acceptance_files")
    return pins | files if isinstance(files, dict) else pins


def all_tests(keys: Keys) -> set[str]:
    return {test for key in LISTS for test in keys.get(key, [])}


def describe(before: Keys, after: Keys, result: Pinned) -> None:
    def note(words: str, names: list[str]) -> None:
        if names:
            result.changes.append(f"{words} {listing(names)}")

    old, new = all_pins(before), all_pins(after)
    note("pinned", [name for name in new if old.get(name) != new[name]])
    note("no longer pins", [name for name in old if name not in new])
    has_grown = bool(all_tests(before) & all_tests(after))  # and is no new suite altogether
    all_count = after.get("partial_credit") == "all_tests"
    for key in LISTS:
        was, now = set(before.get(key, [])), set(after.get(key, []))
        joined = sorted(now - was)
        note(f"{key} gains", joined)
        note(f"{key} loses", sorted(was - now))
        if key == "pass_to_pass" and joined and has_grown and not all_count:
            result.warnings.append(
                f"{listing(joined)} joined pass_to_pass: failing one of those makes a score 0;"
                ' to let every test count, set "partial_credit": "all_tests"'
            )
