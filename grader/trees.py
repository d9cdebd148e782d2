"""Folders of files as values: reading them, comparing them, and writing them out again.

A repository has thousands of small files, on which pathlib and open() cost more than the disk
does. So the loops here join paths as text, and read and write through `os`.
"""

from __future__ import annotations

import json
import os
import shutil
import stat
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, Union

from . import stamps
from .runner.paths import covers as covers
from .runner.paths import folders as folders
from .runner.paths import leaves_root as leaves_root
from .runner.paths import normalise as normalise

HOME = Path(__file__).resolve().parent.parent
LONGEST_PREFIX = 1000  # a folder nested deeper than this is not entered
BLOCK_BYTES = 1 << 20  # each block is hashed by itself, so every digest depends on this
BINARY = getattr(os, "O_BINARY", 0)  # or Windows would change line ends
LITTER = {
    *(".git", ".venv", ".tox", ".nox", ".hypothesis", ".coverage", ".eslintcache", ".DS_Store"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", "__pycache__", "__MACOSX", "node_modules"),
    "TASK.md",
}


class File(NamedTuple):
    data: bytes
    executable: bool = False


# Files by relative name. A Path stays on disk until it is laid out.
Tree = Mapping[str, Union[File, Path]]


def fold(name: str) -> str:
    """A name as macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).lower()


def is_litter(name: str) -> bool:
    return name in LITTER or name.endswith((".pyc", ".egg-info"))


def is_executable(status: os.stat_result) -> bool:
    return bool(status.st_mode & stat.S_IXUSR)


def read(path: Path) -> File:
    return File(path.read_bytes(), is_executable(path.stat()))


def decode(data: bytes, errors: str = "strict") -> str:
    """Text as editors and PowerShell save it: UTF-8 or UTF-16, with or without a BOM."""
    return data.decode(json.detect_encoding(data), errors)


def size(entry: File | Path) -> int:
    return entry.lstat().st_size if isinstance(entry, Path) else len(entry.data)


def walk(folder: Path, prefix: str = "", entered: list[str] | None = None) -> dict[str, Path]:
    """All but litter, by relative name. A link is listed, and never followed."""
    if entered is not None:
        entered.append(str(folder))
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not is_litter(entry.name)]
    found = {}
    for entry in entries:
        name = prefix + entry.name
        if entry.is_dir(follow_symlinks=False) and len(prefix) <= LONGEST_PREFIX:
            found.update(walk(folder / entry.name, name + "/", entered))
        else:
            found[name] = folder / entry.name
    return found


def walk_again(folder: Path, prefix: str) -> dict[str, Path]:
    """As `walk`, for a folder that seldom changes."""
    entered: list[str] = []
    found = stamps.recall(
        (folder, prefix), lambda: (walk(folder, prefix, entered), entered), os.stat
    )
    return dict(found)


def tidy(tree: Tree) -> Tree:
    """As `walk` would find these files, were they laid out."""
    return {name: tree[name] for name in tree if not any(map(is_litter, name.split("/")))}


def own_code() -> dict[str, Path]:
    """All that has a say in a verdict, apart from the task."""
    return {"factory.py": HOME / "factory.py", **walk(HOME / "grader", "grader/")}


@cache
def own_digest() -> str:
    """Once for each process, just as the code is imported once."""
    return digest_tree(own_code())


def lay_out(folder: Path, tree: Tree) -> None:
    folder.mkdir(parents=True)
    for name in sorted(folders(*tree) - {"."}):
        with suppress(FileExistsError):  # as Docs/ beside docs/, where case is ignored
            os.mkdir(f"{folder}/{name}")
    for name, entry in sorted(tree.items()):  # a listing may go by the order of writing
        if isinstance(entry, Path):
            copy(entry, f"{folder}/{name}")
        else:
            write_new(entry, f"{folder}/{name}")


def write_new(file: File, path: str | Path) -> None:
    create(path, 0o777 if file.executable else 0o666, [file.data])


def copy(source: Path, target: str) -> None:
    status = source.lstat()
    if stat.S_ISREG(status.st_mode):  # of its mode, only the execute bit is part of a tree
        create(target, 0o777 if is_executable(status) else 0o666, blocks(source))
    else:
        shutil.copy(source, target, follow_symlinks=False)


def create(path: str | Path, mode: int, parts: Iterable[bytes]) -> None:
    """Never over another file: where case is ignored, Tests.py must not replace tests.py."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, mode)
    try:
        for part in parts:
            while part:
                part = part[os.write(descriptor, part) :]
    finally:
        os.close(descriptor)


def blocks(path: Path) -> Iterator[bytes]:
    """A file in pieces of one size, so that a huge one cannot fill the memory."""
    descriptor = os.open(path, os.O_RDONLY | BINARY)
    try:
        block = b""
        while more := os.read(descriptor, BLOCK_BYTES - len(block)):
            block += more
            if len(block) == BLOCK_BYTES:
                yield block
                block = b""
        if block:
            yield block
    finally:
        os.close(descriptor)


def same(one: File | Path, other: Path | None) -> bool:
    """Kind, execute bit and size come first, so that an odd or huge file is never read."""
    if other is None:
        return False
    if isinstance(one, File):
        status = other.lstat()
        is_alike = stat.S_ISREG(status.st_mode) and status.st_size == len(one.data)
        return is_alike and read(other) == one
    first, second = one.lstat(), other.lstat()
    alike = (
        stat.S_IFMT(first.st_mode) == stat.S_IFMT(second.st_mode)
        and is_executable(first) == is_executable(second)
        and first.st_size == second.st_size
    )
    if alike and stat.S_ISREG(first.st_mode):
        return all(mine == theirs for mine, theirs in zip_longest(blocks(one), blocks(other)))
    return alike and fingerprint(one) == fingerprint(other)


def fingerprint(entry: File | Path) -> object:
    """The content, as JSON. A file on disk leaves out the execute bit, which downloads lose."""
    if isinstance(entry, File):
        return [sha256(entry.data).hexdigest(), entry.executable]
    mode = entry.lstat().st_mode
    if stat.S_ISLNK(mode):
        return os.readlink(entry)
    if not stat.S_ISREG(mode):
        raise ValueError(f"{entry} is neither a file nor a link")
    return [sha256(block).hexdigest() for block in blocks(entry)]


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def digest_tree(tree: Tree) -> str:
    def read_all() -> tuple[str, list[str]]:
        found = digest({name: fingerprint(entry) for name, entry in tree.items()})
        return found, [str(entry) for entry in tree.values() if isinstance(entry, Path)]

    if len(tree) < stamps.MANY or not all(isinstance(entry, Path) for entry in tree.values()):
        return read_all()[0]
    return stamps.recall((*tree, *tree.values()), read_all, os.lstat)
