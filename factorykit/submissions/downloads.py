"""Finding the people in a download: from Canvas, Moodle or GitHub Classroom, or a plain folder."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Union

from factorykit.base.core import trees
from factorykit.submissions import naming, tidying, zips
from factorykit.submissions.candidates import Refused
from factorykit.submissions.naming import UNREADABLE, plain, suffix
from factorykit.submissions.places import Places

# A file or a folder: on disk, or in the download's zip, with names that start inside the folder.
Item = Union[Path, zips.Member, list[zips.Member]]

UPLOAD = r"_(?:(?P<number>\d{1,17})_(?P<file>.+)|(?:text|link)\.html)"
CANVAS = re.compile(r"(?P<name>.+?)_(?P<late>(?i:late)_)?(?P<id>\d+)" + UPLOAD)
ANONYMOUS = re.compile(r"(?P<late>(?i:late)_)?(?P<name>anon_[^\W_]+)" + UPLOAD)  # Canvas too
# Those who are in none of an assignment's teams hand in under a name with no id.
MOODLE = re.compile(r"(?P<name>.*?)(_(?P<id>\d+))?_assignsubmission_(file_?(?P<file>.*)|.+)")
PATCHES = (".patch", ".diff")
LONGEST_NAME = 40  # leaves room for an id in the name of a run
MOST_WRAPPERS = 3


@dataclass
class Person:
    name: str
    source: str
    id: str = ""  # the platform's
    late: bool = False
    number: int = 0  # the platform's for their latest file; a later upload has a larger one
    uploads: list[tuple[str, Item]] = field(default_factory=list)  # "" names the person's folder

    @property
    def run_name(self) -> str:
        """With the id always, so that a later download of one namesake finds the right run."""
        return naming.for_run(f"{self.name[:LONGEST_NAME]}_{self.id}" if self.id else self.name)


class Download(NamedTuple):
    folder: Path  # in which they were found
    people: list[Person]
    passed_over: list[str]  # what is nobody's work


@contextmanager
def opened(path: Path, places: Places, out: Path) -> Iterator[Download]:
    """Nothing is unpacked yet, so that one person's broken work cannot stop the others'."""
    with ExitStack() as stack:
        top: Item = path
        if path.is_file() and zips.is_zip(path):
            try:
                top = stack.enter_context(zips.opened(path))
            except Refused as cause:
                raise ValueError(f"{path}: {cause}; download it again") from None
        elif not path.is_dir():
            raise ValueError(f"{path} is not a download: it is neither a folder nor a zip")
        download = sort_out(path, inside(top), places, out.resolve())
        if not download.people:
            raise ValueError(
                f"{path} holds nobody's work; --each wants a folder or a file for each person. "
                "If this is one person's work, leave out --each"
            )
        yield download


def is_folder(item: Item) -> bool:
    return isinstance(item, list) or (isinstance(item, Path) and item.is_dir())


def inside(folder: Item) -> dict[str, Item]:
    """What lies directly in a folder, less litter."""
    found: dict[str, Item] = {}
    if isinstance(folder, Path) and folder.is_dir():
        found.update((path.name, path) for path in folder.iterdir())
    elif isinstance(folder, list):
        below = defaultdict(list)
        for member in folder:
            first, slash, rest = member.name.removeprefix("./").lstrip("/").partition("/")
            if slash:
                below[first].append(member._replace(name=rest or "./"))
            else:
                found[first] = member
        found.update(below)
    names = (name for name in sorted(found) if name and not name.startswith("."))
    return {name: found[name] for name in names if not is_litter(name)}


def is_litter(name: str) -> bool:
    return trees.is_litter(name) or tidying.is_stray(name)


def sort_out(folder: Path, items: dict[str, Item], places: Places, out: Path) -> Download:
    passed_over = []
    for _ in range(MOST_WRAPPERS):
        if wrapper := sole_wrapper(folder, items, places):
            passed_over += [name for name in items if name != wrapper]
            folder, items = folder / wrapper, inside(items[wrapper])

    own = {name.partition("/")[0] for name in places.all}
    people: dict[tuple[str, str], Person] = {}
    for name, item in items.items():
        holds_runs = isinstance(item, Path) and item.resolve() in (out, *out.parents)
        if said := on_a_platform(name, item):
            who = Person(naming.composed(said["name"]), str(folder / name), said.get("id", ""))
            add_upload(people.setdefault((who.name, who.id), who), said, item)
        elif may_be_work(name, item, places) and name not in own and not holds_runs:
            stem = name if is_folder(item) else PurePosixPath(name).stem.removesuffix(".tar")
            upload = ("" if is_folder(item) else name, item)
            people["", name] = Person(naming.composed(stem), str(folder / name), uploads=[upload])
        else:
            passed_over.append(name)
    holders = Counter(person.id for person in people.values())
    for person in people.values():
        if person.id and holders[person.id] > 1:  # as in `ann_2026_01_hw.py`, so it is no id
            person.id, person.number = "", 0
    return Download(folder, list(people.values()), passed_over)


def on_a_platform(name: str, item: Item | None = None) -> dict[str, str]:
    """What a platform says in this name; nothing if it is not a platform's."""
    patterns = [MOODLE] if item and is_folder(item) else [MOODLE, ANONYMOUS, CANVAS]
    for found in filter(None, (pattern.fullmatch(name) for pattern in patterns)):
        return {key: value for key, value in found.groupdict().items() if value is not None}
    return {}


def add_upload(person: Person, said: dict[str, str], item: Item) -> None:
    person.late |= "late" in said
    person.number = max(person.number, int(said.get("number", 0)))
    if "file" in said:  # typed text and comments come as pages of the platform's own making
        person.uploads.append((said["file"] or ("" if is_folder(item) else "upload"), item))


def may_be_work(name: str, item: Item, places: Places) -> bool:
    return is_folder(item) or suffix(name) in (".zip", *PATCHES, *UNREADABLE, *places.suffixes)


def sole_wrapper(folder: Path, items: dict[str, Item], places: Places) -> str | None:
    """A folder that is all there is, if it holds people rather than one person's work."""
    name, *others = [name for name in items if may_be_work(name, items[name], places)] or [""]
    if others or not name or on_a_platform(name, items[name]):
        return None
    below = inside(items[name])
    if any(on_a_platform(child, below[child]) for child in below):
        return name
    if not below or any(places.namesakes(each) or plain(each) in places.folders for each in below):
        return None
    at_work = sum(holds_work(child, below[child], places) for child in below)
    is_named_so = name == folder.stem or "submissions" in name.lower()
    is_wrapped_again = at_work == 1 and sole_wrapper(folder / name, below, places)
    return name if is_named_so or at_work > 1 or is_wrapped_again else None


def holds_work(name: str, item: Item, places: Places) -> bool:
    if isinstance(item, list):
        names = [member.name for member in item]
    else:
        names = list(trees.walk(item)) if isinstance(item, Path) and item.is_dir() else [name]
    return any(places.namesakes(each) or suffix(each) in (".zip", *PATCHES) for each in names)
