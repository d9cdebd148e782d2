"""Telling a repository's tests from its source, by the names that projects commonly use."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from posixpath import basename, splitext
from typing import NamedTuple

from factorykit.base.core import conventions, trees

TEST_FOLDER = r"tests?|__(tests|snapshots)__|test[_-]?data"
TOP_TEST_FOLDER = r"(\w+[_-])?tests?([_-]\w+)?|testing|testsuite|specs?|t|fixtures"
CODE = r".*\.(py|[cm]?[jt]sx?|go|rs|java|kt|c|h|cc|cpp|cs|rb|php)"
NOT_SOURCE = r"\..*|(docs?|examples?|scripts|tools|bench\w*|ci)/.*|(setup|noxfile|conftest)\.py"
PROSE = r"(?i)\..*|docs?/.*|.*\.(md|rst|adoc)|(readme|change|history|news|authors|licen[sc]e)[^/]*"
PYTEST_FILES = ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"]
PYTEST_FILES += ["pyproject.toml", "tox.ini", "setup.cfg"]
PYTEST_ENTRY = r"""(?mx) ^[\w. ]*? ( (?:addopts|python_files) \s*=\s*
    (?: \[[^\]]*\] | (?s:"{3}.*?"{3}|'{3}.*?'{3}) | .*(?:\n[ \t]+.+)* ) )"""
DOCTESTS = ".doctests.json"  # among the hidden files: the docstrings whose examples count
BENCHMARK = re.compile(r"(^|[/_])bench(marks?|es)?([/_.]|$)")
LEFTOVER = re.compile(
    r"""(?x) (?<![^/]) (?: (?P<history> \.git | \.hg | \.svn )
    | (?P<packages> \.venv | node_modules | [^/]+(?=/pyvenv\.cfg$) )
    | (?P<compiled> [^/]*\.(?:egg-info|pyc|o) )
    # What is inside tells build output from source of the same name.
    | (?P<built> build(?=/(?:lib|bdist.*|classes|temp.*)(?![^/])) | dist(?=/[^/]*\.(?:whl|tar\.gz)$)
        | target(?=/(?:debug|release|classes)(?![^/])) ) ) (?![^/])"""
)
LEFTOVERS = {"history": "version history", "packages": "a virtual environment"}
LEFTOVERS |= dict.fromkeys(["compiled", "built"], "build output")

Texts = Callable[[Iterable[str]], dict[str, str]]  # reads those of the named files that exist


class TaskSide(NamedTuple):
    programs: set[str]  # the test files, which a runner can be given by name
    tests: set[str]  # those, and their helpers and data
    settings: set[str]  # the files that configure or start the runner


def task_side(names: Collection[str], command: list[str], read: Texts) -> TaskSide:
    settings = pytest_settings(command, read)
    programs = test_files(names, settings, read)
    folders = [at for at in trees.folders(*names) if is_test_folder(at, names, programs)]
    starts = tuple(f"{folder}/" for folder in folders)
    tests = programs | {name for name in names if name.startswith(starts)}

    started = {name for name in map(trees.normalise, command) if name in names}
    if "make" in command and "Makefile" in names:
        started.add("Makefile")
    if "--doctest-modules" in settings:  # a module named for its doctests stays the builder's
        started = {at for at in started if not at.endswith(".py") or at in command[:2]}
    configuration = set(filter(conventions.is_configuration, names))
    return TaskSide(programs - configuration, tests, (started | configuration) - tests)


def test_files(names: Collection[str], settings: str, read: Texts) -> set[str]:
    """Those that the grader knows by name, and those that only this project's runner does."""
    values = re.findall(r"python_files.*", settings)
    patterns = {*re.findall(r"[\w*?./-]+\.py", " ".join(values))} - {"*.py"}
    patterns.update(re.findall(r"""--doctest-glob[=\s"',\\]+([\w*?.-]+)""", settings))
    found = set(filter(conventions.is_test_file, names))
    found.update(name for name in names for at in patterns if fnmatchcase(basename(name), at))
    if "pytest" in settings and "--doctest-glob" not in settings:  # it then takes these unasked
        texts = read(name for name in names if fnmatchcase(basename(name), "test*.txt"))
        found.update(name for name, text in texts.items() if ">>> " in text)
    maybe = read(at for at in names if fnmatchcase(basename(at), "test*.py") and at not in found)
    return found | {name for name, text in maybe.items() if holds_tests(text)}


def holds_tests(python: str) -> bool:
    return bool(re.search(r"(?m)^\s*(async )?def test", python))


def pytest_settings(command: list[str], read: Texts) -> str:
    """The command, and the entries that tell pytest what to collect, one to a line."""
    entries = re.findall(PYTEST_ENTRY, "\n".join(read(PYTEST_FILES).values()))
    return "\n".join(" ".join(entry.split()) for entry in [" ".join(command), *entries])


def is_test_folder(folder: str, names: Collection[str], test_files: set[str]) -> bool:
    above, _, name = folder.rpartition("/")
    is_usual = re.fullmatch(TEST_FOLDER, name)
    if not is_usual and (above or not re.fullmatch(TOP_TEST_FOLDER, name)):
        return False
    if f"{folder}/__init__.py" not in names or (is_usual and not above):
        return True
    # A package such as django/test/, with no test in it, is source.
    return any(test.startswith(f"{folder}/") for test in test_files)


def is_code(name: str) -> bool:
    return bool(re.fullmatch(CODE, name))


def is_prose(name: str) -> bool:
    return bool(re.fullmatch(PROSE, name)) and (not is_code(name) or name.startswith("doc"))


def python_roots(sources: Collection[str], editable: Iterable[str]) -> list[str]:
    """The folders from which the project's modules are imported."""
    folders = trees.folders(*(name for name in sources if name.endswith(".py")))
    usual = {at for at in folders if re.fullmatch(r"(.*/)?src|[Ll]ib|python", at)}
    roots = {folder for folder in usual if not packages_above(f"{folder}/_", sources)}
    roots |= folders.intersection(editable)
    return [".", *sorted(roots - {"."})]


def packages_above(name: str, sources: Collection[str]) -> list[str]:
    return [folder for folder in trees.folders(name) if f"{folder}/__init__.py" in sources]


def python_modules(sources: Collection[str], roots: list[str]) -> list[str]:
    """The project's outermost packages and modules. A namespace is shared, so it is not one."""
    found = set()
    for name in sources:
        if not name.endswith(".py") or re.fullmatch(NOT_SOURCE, name):
            continue
        root = max((root for root in roots if name.startswith(f"{root}/")), key=len, default="")
        packages = [folder for folder in packages_above(name, sources) if len(folder) > len(root)]
        outermost = min(packages, key=len, default=name.removesuffix(".py"))
        parts = outermost.removeprefix(root).strip("/").split("/")
        if all(map(str.isidentifier, parts)):
            found.add(".".join(parts))
    return sorted(found - {"__init__"})


def allowed_paths(sources: Iterable[str], others: Iterable[str], settings: str = "") -> list[str]:
    """Whole top-level folders, so that the list does not point at the fix."""
    code = [name for name in sources if is_code(name) and not re.fullmatch(NOT_SOURCE, name)]
    patterns = {f"*{splitext(name)[1]}" for name in code if "/" not in name}
    if "--doctest-modules" in settings:  # pytest would import, and so run, a builder's scripts
        patterns.discard("*.py")
    tops = {"".join(name.partition("/")[:2]) for name in [*code, *others]}
    return sorted(patterns | {top for top in tops if not trees.covers(patterns, top)})


def benchmarks(names: Iterable[str]) -> list[str]:
    """The outermost folder or file that marks each benchmark."""
    marked = set()
    for name in filter(BENCHMARK.search, names):
        places = [name, *(f"{folder}/" for folder in trees.folders(name))]
        marked.add(min(filter(BENCHMARK.search, places), key=len))
    return sorted(marked)


def leftovers(names: Iterable[str]) -> dict[str, str]:
    """The outermost paths that do not belong in a baseline, and what each one is."""
    found = {}
    for name in sorted(names):
        if match := LEFTOVER.search(name):
            is_test_data = match.lastgroup == "compiled" and conventions.is_test(name)
            if not is_test_data:
                found[name[: match.end()]] = LEFTOVERS[str(match.lastgroup)]
    return found
