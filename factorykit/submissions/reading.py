"""What one person handed in, as the candidate that they meant."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from posixpath import dirname, join, splitext

from factorykit.base.core import Task, trees
from factorykit.base.terminal import listing
from factorykit.submissions import patches, placing, tidying, zips
from factorykit.submissions.candidates import (
    Candidate,
    Reading,
    Refused,
    content,
    is_plain,
    loaded,
    looks_alike,
    refusal,
)
from factorykit.submissions.downloads import PATCHES, Person
from factorykit.submissions.naming import UNREADABLE, is_backup, plain, suffix
from factorykit.submissions.places import Places
from factorykit.submissions.placing import Placing, Unclear
from factorykit.submissions.tidying import is_stray, tidy

MOST_ZIPS = 20
DOCUMENTS = (*UNREADABLE, ".pdf", ".doc", ".docx", ".odt", ".rtf", ".png", ".jpg", ".jpeg")


def read(task: Task, path: Path, whole: bool = False) -> Candidate:
    """A builder's workspace. With `whole`, what is absent from a folder or a zip was deleted."""
    if path.is_dir():
        return tidy(task, tidying.without_strays(task, trees.walk(path)), whole)
    return read_named(path, Places(task), whole).change


def read_named(path: Path, places: Places, whole: bool) -> Reading:
    """A folder, a zip, a single file or a patch. It is taken as it is: no file is renamed."""
    files: trees.Tree
    named = [name for name in places.baseline if places.baseline[name].name == path.name]
    named = list(filter(places.task.allows, named))
    if path.is_dir():
        files = trees.walk(path)
    elif not path.is_file():
        raise ValueError(f"{path} is not a folder, a zip or a patch: no such file")
    elif len(named) == 1 or suffix(path.name) in DOCUMENTS:
        files, whole = {named[0] if named else path.name: path.resolve()}, False
    elif zips.is_zip(path):
        try:
            files = unzipped(path, places)
        except Refused as cause:
            return Reading(refusal(cause))
    else:
        return patches.read(places.task, path.resolve())
    reading = against_handout(files, places, whole)
    reading.wrapper = placing.find_root(reading.change, places, around_all=True)
    if any(suffix(name) in DOCUMENTS for name in reading.change):
        reading.question = lack_of_work(reading.change, places)
    return reading


def unzipped(path: Path, places: Places) -> trees.Tree:
    with zips.opened(path) as members:
        files = zips.Unpacker(places.baseline).unpack(members)
    work = {name: files[name] for name in files if not is_stray(name)}
    root = placing.find_root(work, places, around_all=True)
    inside = {name.removeprefix(root): files[name] for name in files if name.startswith(root)}
    return with_execute_bits(inside, places)


def read_person(person: Person, places: Places, whole: bool) -> Reading:
    """Their part of a download, in which files may have been renamed, moved and packed."""
    try:
        files = unpacked(person, places)
    except Refused as cause:
        return Reading(refusal(cause))
    work = {name: files[name] for name in files if not is_stray(name)}
    if not work:
        return Reading({}, question="no file was handed in, at most text or a link")
    diffs = with_suffix(work, PATCHES)
    if len(diffs) == 1 and not holds_source(work, places):
        reading = patches.read(places.task, work[diffs[0]])
        return Reading(reading.change, [f"took {diffs[0]} for a patch", *reading.notes])
    try:
        layout = Placing(work, places)
        placed = layout.placed()
    except Unclear as question:
        return Reading(tidy(places.task, files, whole=False), question=str(question))
    # The task may have such a file of its own, or allow one.
    strays = {name.removeprefix(layout.root): files[name] for name in files if name not in work}
    reading = against_handout(with_execute_bits({**strays, **placed}, places), places, whole)
    notes = layout.notes() + reading.notes
    return Reading(reading.change, notes, lack_of_work(reading.change, places))


def against_handout(files: trees.Tree, places: Places, whole: bool) -> Reading:
    """What was left as an earlier handout had it is no change, and so undoes no mending."""
    files = dict(tidying.without_strays(places.task, files))
    if whole:
        added = (places.baseline.keys() - handout.keys() for handout in places.handouts)
        files = {name: places.baseline[name] for names in added for name in names} | files
    change = tidy(places.task, files, whole)
    stale = [
        name
        for name in sorted(change.keys() - places.solved)
        if name in files
        and places.is_untouched(change[name], name)
        and not (name in places.baseline and looks_alike(change[name], places.baseline[name]))
    ]
    if len(stale) == len(change):  # then that is the work itself
        return Reading(change)
    notes = [f"left out {name}, which is as it was in an earlier handout" for name in stale]
    return Reading({name: change[name] for name in change if name not in stale}, notes)


def lack_of_work(change: Candidate, places: Places) -> str:
    """The question to ask if something was handed in, but nothing that the tests would try."""
    task, names = places.task, [name for name in change if not name.startswith(".")]
    plain_files = [name for name in names if suffix(name) not in DOCUMENTS]
    edits = [name for name in plain_files if name in places.all and not task.sets_aside(name)]
    # Without a reference, nothing says what kind of file the work is.
    code = [*filter(places.is_code, names), *places.solved & change.keys()]
    if edits == names or any(map(task.allows, code if places.solved else plain_files)):
        return ""
    wanted = listing(sorted(places.wanted), 3) or "code"
    return f"there is no file to grade: the task asks for {wanted}, not {listing(names, 3)}"


def with_execute_bits(files: trees.Tree, places: Places) -> trees.Tree:
    """A zip or an upload may lose them, which does not mean that they were taken away."""
    restored = dict(files)
    for name in files.keys() & places.baseline.keys():
        original = places.baseline[name]
        is_script = not original.is_symlink() and trees.is_executable(original.stat())
        if is_script and content(files[name]) is not None:
            restored[name] = loaded(files[name])._replace(executable=True)
    return restored


def unpacked(person: Person, places: Places) -> trees.Tree:
    """All their files. What came out of `work.zip` is named `work.zip/...`."""
    unpacker = zips.Unpacker(places.baseline)
    files: dict[str, trees.File | Path] = {}

    def add(folder: str, found: trees.Tree) -> None:
        for name in tidying.outside_environments(found, places.baseline):
            place = join(folder, name)
            while place in files:  # Canvas tells two uploads of one name apart by their ids
                place = "{} (1){}".format(*splitext(place))
            files[place] = found[name]

    for name, item in person.uploads:
        if isinstance(item, Path) and item.is_dir():
            add(name, trees.walk(item))
        elif isinstance(item, Path):
            add("", trees.tidy({name: item}))
        elif isinstance(item, list):
            add(name, unpacker.unpack(item))
        else:
            add("", unpacker.unpack([item._replace(name=name)]))
    for _ in range(MOST_ZIPS):
        packed = next_zip(files, places)
        if packed is None:
            return dict(sorted(files.items()))
        with zips.opened(files.pop(packed)) as members:
            add(packed, unpacker.unpack(members))
    raise Refused(f"the submission holds {MOST_ZIPS} zips or more")


def next_zip(files: trees.Tree, places: Places) -> str | None:
    """One that may hold work. Beside other work, a zip may well be data or a backup."""
    found = with_suffix(files, (".zip",))
    found = [name for name in found if not places.namesakes(name) and not is_stray(name)]
    if not found or not holds_source(files, places):
        return next(iter(found), None)
    is_flat = places.folders.keys().isdisjoint(
        plain(at) for name in files for at in name.split("/")
    )
    for name in (name for name in found if not is_backup(name, dirname(name))):
        with suppress(Refused), zips.opened(files[name]) as members:
            code = [member.name for member in members if suffix(member.name) in places.suffixes]
            has_a_version = any(places.wanted.intersection(places.namesakes(at)) for at in code)
            if has_a_version or (code and is_flat and not dirname(name)):
                return name
    return None


def with_suffix(files: trees.Tree, suffixes: tuple[str, ...]) -> list[str]:
    """Never a link, which could lead to a file that is not the student's."""
    return [name for name in files if suffix(name) in suffixes and is_plain(files[name])]


def holds_source(files: trees.Tree, places: Places) -> bool:
    """Whether there is anything but the starter code that could be work."""
    return any(
        suffix(name) in places.suffixes or places.wanted.intersection(places.namesakes(name))
        for name in files
        if not places.is_starter(name, files[name])
    )
