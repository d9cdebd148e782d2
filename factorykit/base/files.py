"""Reading files as people save them, and writing them whole or not at all."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from factorykit.base.core import records, trees

ABSENT = ""  # the `version` of what is not there


def read_text(path: Path) -> str:
    """UTF-8 or UTF-16, with or without a BOM, with any line ends."""
    data = path.read_bytes()
    try:
        return trees.decode(data).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: save it as UTF-8 or UTF-16 ({error})") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not valid JSON: {error}") from None


def repeated_keys(path: Path) -> list[str]:
    """Keys that one object of a valid JSON file has twice. A parser silently keeps the last."""
    repeated: list[str] = []

    def note(pairs: list[tuple[str, Any]]) -> None:
        repeated.extend(Counter(key for key, _ in pairs) - Counter(set(dict(pairs))))

    json.loads(read_text(path), object_pairs_hook=note)
    return repeated


def version(path: Path) -> str:
    """What a file or folder holds now. Take it before you read what you may later replace."""
    if path.is_dir():
        return trees.digest_tree(trees.walk(path))
    return trees.digest(trees.fingerprint(path.resolve())) if path.is_file() else ABSENT


def write_whole(path: Path, content: str | bytes, was: str | None = None) -> None:
    """Replace a file whole or not at all. With `was`, only if that is still its `version`."""
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")
    if path.exists() and not path.is_file():  # such as /dev/stdout, which has nothing to lose
        path.write_bytes(content)
        return
    with draft_beside(path) as (draft, real):
        with draft.open("xb") as file:
            if real.exists():
                shutil.copymode(real, draft)  # first, so that private text is never readable
            file.write(content)
        require_version(path, was)
        draft.replace(real)


def write_json(path: Path, value: object, was: str | None = None) -> None:
    write_whole(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n", was)


@contextmanager
def building(folder: Path, keep_as: Path | None = None) -> Iterator[Path]:
    """A path at which to make a folder, which then takes this one's place, whole or not at all.

    What the place holds is moved to `keep_as`. Without that, the place must be new or empty.
    """
    if keep_as is None:
        records.require_unused(folder)
    if folder.exists() and keep_as is None:  # it may be a mount, or someone's current folder
        with draft_beside(folder / "new") as (draft, _):
            yield draft
            for path in list(draft.iterdir()):
                path.rename(folder / path.name)
        return
    with draft_beside(folder) as (draft, real):
        yield draft
        if keep_as and real.exists():
            shutil.copymode(real, draft)
            shutil.move(real, keep_as)
        draft.rename(real)


def write_folder(folder: Path, tree: trees.Tree, keep_as: Path | None = None) -> None:
    with building(folder, keep_as) as draft:
        trees.lay_out(draft, tree)


@contextmanager
def draft_beside(path: Path) -> Iterator[tuple[Path, Path]]:
    """A hidden name on the same disk, and the real path: a link is followed, and stays a link."""
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    draft = real.with_name(f".{real.name[:40]}.{os.urandom(4).hex()}.tmp")
    try:
        yield draft, real
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()


def require_version(path: Path, was: str | None) -> None:
    if was is not None and version(path) != was:
        raise ValueError(f"{path} was changed meanwhile, so it is left as it is; try again")


def expand(paths: Iterable[Path]) -> list[Path]:
    """The shells of Windows pass `handed-in/*` on as it is. What matches nothing stays."""
    found = []
    for path in paths:
        matches = [] if os.path.lexists(path) else glob.glob(str(path))
        found += sorted(map(Path, matches)) or [path]
    return found


def seen_from(folder: Path, path: str) -> str:
    """A path that stays right when both are moved together."""
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        return os.path.relpath(os.path.realpath(path), os.path.realpath(folder))
    return os.path.realpath(path)


def safe_name(text: str) -> str:
    """Someone else's text as one harmless folder name."""
    return re.sub(r"[^\w.+@ -]", "_", text).strip(". ")[:60] or "unnamed"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="factorykit-") as name:
        yield Path(name).resolve()
