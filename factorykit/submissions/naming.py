"""What browsers, platforms and people do to the name of a file, and the names of runs."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import defaultdict
from itertools import chain, count
from pathlib import Path
from posixpath import basename, splitext
from urllib.parse import unquote

from factorykit.base.core import trees
from factorykit.base.files import safe_name
from factorykit.base.terminal import tell

COPY_MARK = re.compile(r"(?i)(?:[ _+]?\(\d+\)|-\d+| \d+|(?: -)? copy)$")
JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)")  # as in calcFinal and calc2
UNREADABLE = (".ipynb", ".rar", ".7z", ".tar", ".gz", ".tgz", ".bz2", ".xz")  # but surely work
# Only a help: a copy that has none of these words in its path is asked about.
BACKUP = re.compile(
    r"\b(old|older|back ?ups?|bak|drafts?|orig|original|prev|previous|first|v [01]|archive"
    r"|history|unused|broken|scratch|te?mp|trash|build|dist)\b"
)


def plain(name: str) -> str:
    """Without capitals or accents, and with one sign for a space, a dash and an underscore."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return re.sub("[ -]", "_", re.sub("[\u0300-\u036f]", "", letters))


def suffix(name: str) -> str:
    return splitext(name)[1].lower()


def stem(path: str) -> str:
    return splitext(basename(path))[0]


def first_names(path: str) -> list[str]:
    """What the file may first have been called, the likeliest first."""
    found = [basename(path), unquote(basename(path))]
    start, ending = splitext(found[-1])
    # Where endings are hidden, saving `a.py` gives `a.py.txt` or `a.py.py`.
    if suffix(start) and ending.lower() in (".txt", suffix(start)):
        found.append(start)
        start, ending = splitext(start)
    while COPY_MARK.search(start):
        start = COPY_MARK.sub("", start)
        found.append(start + ending)
    return found


def mentions(name: str, original: str) -> bool:
    """Whether a file is named after another, as `ann_shipping_final.py` is after `shipping.py`."""
    ours, theirs = (words(JOINT.sub(" ", stem(each))) for each in (name, original))
    return f" {theirs} " in f" {ours} "


def is_backup(path: str, *others: str) -> bool:
    """Whether its path calls it one, by a word that is in none of the others."""
    ours, theirs = (words(JOINT.sub(" ", each)) for each in (path, " ".join(others)))
    return bool({*BACKUP.findall(ours)} - {*BACKUP.findall(theirs)})


def words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", plain(text)))


def composed(text: str) -> str:
    """macOS writes an accent as a character of its own."""
    return unicodedata.normalize("NFC", text)


def for_paths(paths: list[Path]) -> list[str]:
    """`ann.zip` is ann. Where names would repeat, as in `ann/work` and `bo/work`: ann-work."""
    places = [Path(os.path.abspath(path)) for path in paths]
    names = [place.name if place.is_dir() else place.stem for place in places]
    parents = defaultdict(list)
    for place, name in zip(places, names):
        parents[name].append(place.parent)
    shared = {name: os.path.commonpath(parents[name]) for name in parents}
    return [
        "-".join([*place.parent.relative_to(shared[name]).parts, name])
        for place, name in zip(places, names)
    ]


def for_run(name: str) -> str:
    return safe_name(composed(name))


class RunNames:
    """Hands out names that differ even where case is ignored: ann, ann-2, ann-3."""

    def __init__(self) -> None:
        self.taken: set[str] = set()

    def unique(self, wanted: str, source: object = None) -> str:
        choices = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
        name = next(name for name in choices if trees.fold(name) not in self.taken)
        self.taken.add(trees.fold(name))
        if source and name != wanted:
            tell(f"{source} is kept as {name}")
        return name
