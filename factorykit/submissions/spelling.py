"""What browsers, platforms and people do to the name of a file."""

from __future__ import annotations

import re
import unicodedata
from pathlib import PurePosixPath
from urllib.parse import unquote

COPY_MARK = re.compile(r"(?:[ _+]?\(\d+\)|-\d+| \d+|(?: -)? copy)$")


def plain(name: str) -> str:
    """Without capitals or accents, and with one sign for a space, a dash and an underscore."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub("[ -]", "_", bare)


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def readings(name: str) -> list[str]:
    """What the file may first have been called, in plain form, the likeliest first."""
    file = PurePosixPath(PurePosixPath(name).name.lower())
    found = [file.name]
    if "%" in file.name:  # as it stood in an address
        file = PurePosixPath(unquote(file.name))
        found.append(file.name)
    # Where endings are hidden, saving `a.py` gives `a.py.txt` or `a.py.py`.
    if suffix(file.stem) and file.suffix in (".txt", suffix(file.stem)):
        file = PurePosixPath(file.stem)
        found.append(file.name)
    stem = file.stem
    while COPY_MARK.search(stem):
        stem = COPY_MARK.sub("", stem)
        found.append(stem + file.suffix)
    return [plain(reading) for reading in found]


def unnumbered(name: str) -> str:
    """`a/fees.py` for `a/fees-1.py` or `a/fees (1)-2.py`."""
    file = PurePosixPath(name)
    stem = file.stem
    while COPY_MARK.search(stem):
        stem = COPY_MARK.sub("", stem)
    return name.removesuffix(file.name) + stem + file.suffix


def mentions(name: str, original: str) -> bool:
    """Whether a file is named after another, as `ann_shipping_final.py` is after `shipping.py`."""
    if suffix(name) != suffix(original):
        return False
    return words(original).strip() != "" and words(original) in words(name)


def words(name: str) -> str:
    stem = plain(PurePosixPath(name).stem)
    return " {} ".format(" ".join(re.findall(r"[^\W_]+", stem)))
