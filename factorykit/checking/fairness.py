"""What the hidden tests use and the reference introduces, unless a builder is told of it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from doctest import DocTestParser
from itertools import chain
from pathlib import Path

from factorykit.base.core import Task, helpers, trees
from factorykit.checking.vocabulary import Vocabulary, read, words_of
from factorykit.tasks import layouts, workbench

# Where a message has a gap: a format's field, or a regular expression's class.
GAP = r"\$?\{[^{}]*\}|%(?:\(\w+\))?[-.\d]*[a-z]|\\[a-zA-Z](?![a-z]{3})|\.[*+]|\n"


def warning(needed: str) -> str:
    return f"the hidden tests need {needed}, which is in neither the request nor the baseline"


def unstated(task: Task) -> list[str]:
    """Each as a phrase, such as: the name `parse`."""
    if not task.reference.is_dir():
        return []
    baseline, solution = task.baseline_files(), trees.walk(task.reference)
    reference = added(solution, baseline)
    hidden = hidden_tests(task)
    tests = added(hidden, baseline)
    for docstrings in json.loads(text_of(hidden.get(layouts.DOCTESTS)) or "{}").values():
        for example in chain(*map(DocTestParser().get_examples, docstrings.values())):
            tests.used.update(re.findall(r"(\w+)(?:[(.]|=(?!=))", example.source))
            tests.strings.add(example.exc_msg or example.want)

    # A text may hold names, as in getattr(x, "name") or require("../lib/name").
    dotted = [text for text in tests.strings if re.fullmatch(r"[\w./]+", text)]
    used = tests.used.union(*map(words_of, dotted))
    names = {name.lstrip(".") for name in used & reference.offered}
    names |= tests.used & reference.strings  # as in options.get("name")
    wanted = {f"the name `{name}`": [name] for name in sorted(names) if not name.startswith("__")}
    for wording in sorted(set(shared_wordings(tests.strings, reference.strings)) - names):
        wanted[f'the wording "{wording}"'] = words_of(wording)

    # The files that the reference changes settle most of them, and the rest is then seldom read.
    nearest_first = sorted(baseline, key=lambda name: name not in solution)
    wanted = absent_from([task.request, "\n".join(baseline)], wanted)
    wanted = absent_from((text_of(baseline[name]) for name in nearest_first), wanted)
    return [*wanted, *patched_imports(tests.patched, reference.imports, task.request)]


def patched_imports(targets: set[str], imports: set[str], request: str) -> Iterator[str]:
    """A patch reaches the code through one way of importing, and another is just as right."""
    for statement in sorted(imports):
        name = words_of(statement)[-1]
        for target in sorted(target for target in targets if name in target.split(".")):
            if not says(request, words_of(statement)) and target not in request:
                yield f"the import `{statement}`, for a patch of `{target}`"


def hidden_tests(task: Task) -> dict[str, Path]:
    """By their names in the workspace, where they have one."""
    own_folder = task.acceptance.removesuffix(".py") + "/"
    names = [at for at in task.pins if not at.startswith((helpers.FOLDER, f"{task.environment}/"))]
    if workbench.suite_option(task, "modules"):  # it lists the reference's own, and tests nothing
        names.remove(task.acceptance)
    return {name.removeprefix(own_folder): task.root / name for name in names}


def added(files: dict[str, Path], baseline: dict[str, Path]) -> Vocabulary:
    """What each file says that the baseline's version of it does not."""
    found = read("", "")
    for name, path in files.items():
        if layouts.is_code(name) and not trees.same(path, baseline.get(name)):
            new, old = read(name, text_of(path)), read(name, text_of(baseline.get(name)))
            for words, now, before in zip(found, new, old):
                words.update(now - before)
            found.offered.update(re.findall(r"(\w+)(?:/|\.\w+$)", name))
    return found


def text_of(path: Path | None) -> str:
    return path.read_text("utf-8-sig", "replace") if path and path.is_file() else ""


def absent_from(texts: Iterable[str], wanted: dict[str, list[str]]) -> dict[str, list[str]]:
    for text in texts:
        if not wanted:
            break
        wanted = {phrase: words for phrase, words in wanted.items() if not says(text, words)}
    return wanted


def says(text: str, words: list[str]) -> bool:
    """A name must be exact. A wording may be wrapped, quoted or capitalised otherwise."""
    if len(words) > 1:
        text, words = text.lower(), [word.lower() for word in words]
    pattern = r"\W+".join(map(re.escape, words))
    return all(word in text for word in words) and bool(re.search(rf"\b{pattern}\b", text))


def shared_wordings(expected: set[str], written: set[str]) -> Iterator[str]:
    pieces = {piece for text in written for piece in re.split(GAP, text) if words_of(piece)}
    sought = {tuple(words_of(piece)) for text in expected for piece in re.split(GAP, text)}
    for piece in pieces:
        known = set(words_of(piece))
        shared = {shared_wording(list(words), piece) for words in sought if known & {*words}}
        # Of two that overlap, the longer says it all.
        yield from (text for text in shared if text and sum(text in at for at in shared) == 1)


def shared_wording(expected: list[str], piece: str) -> str:
    """The part of a message that a test spells out, unless it is so short as to be chance."""
    places = list(re.finditer(r"\w+", piece))
    match = SequenceMatcher(None, expected, words_of(piece), autojunk=False).find_longest_match()
    text = piece[places[match.b].start() : places[match.b + match.size - 1].end()]
    is_whole = match.size in (len(expected), len(places))
    if match.size == 1:
        is_whole = len(expected) == 1 and len(text) >= 4
    return text if (is_whole or match.size >= 4) and re.search(r"[^\W\d]{3}", text) else ""
