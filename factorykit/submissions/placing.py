"""Where in the workspace each file of a hand-in belongs.

A file that has none of the task's paths takes the one that it is most like, unless it makes sense
as a new file where it lies. Two paths for one file, or two files for one path, are a question.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from os.path import commonprefix
from posixpath import basename, dirname, join

from factorykit.base.core import trees
from factorykit.submissions import naming
from factorykit.submissions.candidates import content, looks_alike
from factorykit.submissions.naming import UNREADABLE, is_backup, plain, stem, suffix
from factorykit.submissions.places import Places

MOST_WRAPPERS = 8
IMPORT = re.compile(r"^[ \t\ufeff]*(?:from|import) .*", re.MULTILINE)
QUOTED = re.compile(r"""["'/]([\w .-]{1,100})\.\w+["']""")


class Unclear(Exception):
    """The hand-in has two readings, and a guess might grade what its author did not mean."""


def find_root(files: trees.Tree, places: Places, around_all: bool = False) -> str:
    """The folder, with a last "/", whose inside is most like the workspace. It may be ""."""
    inside: dict[str, list[str]] = defaultdict(list, {"": []})
    for name in files:
        for slash in [*re.finditer("^|/", name)][:MOST_WRAPPERS]:
            inside[name[: slash.end()]].append(name)
    if around_all:
        inside = {root: names for root, names in inside.items() if len(names) == len(files)}
    changed = {name for name in files if not places.is_starter(name, files[name])}

    def likeness(root: str) -> tuple[bool, bool, bool, int]:
        paths = {name: places.meant(name.removeprefix(root)) for name in inside[root]}
        has_work = any(places.is_source(paths[name]) for name in changed & paths.keys())
        has_file = not places.all.isdisjoint(paths.values())
        has_folder = any(map(places.is_in_folder, paths.values()))
        return has_file or has_folder, has_work, has_file, -root.count("/")

    ranks = {root: likeness(root) for root in sorted(inside)}
    top = max(ranks.values())
    best, *rivals = [root for root in ranks if ranks[root] == top]
    if rivals and all(top[:2]):  # each looks like the workspace, and holds work
        raise Unclear(f"both {best} and {rivals[0]} could be the work")
    return best


def unwrapped(name: str, root: str) -> str:
    """Less the folders that it shares with the root, and less any zip that it came out of."""
    shared = dirname(commonprefix([name, root]))
    return re.sub(r"(?i)[^/]*\.zip/", "", name[len(shared) :].lstrip("/"))


class Placing:
    """One hand-in. `targets` maps the name that each file came with to its place."""

    def __init__(self, files: trees.Tree, places: Places) -> None:
        self.files = files
        self.places = places
        self.task = places.task
        self.root = find_root(files, places)
        self.lying = {name: places.respelled(unwrapped(name, self.root)) for name in files}
        self.targets = dict(self.lying)
        self.present = set(self.lying.values()) & places.all
        self.changed = [name for name in files if not places.is_starter(name, files[name])]
        self.worked: dict[str, str] = {}  # the sources with a changed file so far, and its name
        self.asked_for: dict[str, set[str]] = {}  # by each file, once it has been read

    def placed(self) -> trees.Tree:
        """The files by their places. Raises Unclear."""
        surest_first = self.same_name, self.longer_name, self.same_kind, self.beside_neighbour
        for options_of in (*surest_first, self.name_in_use):
            self.worked = self.work_so_far()
            for name in [name for name in self.files if self.targets[name] not in self.places.all]:
                options = sorted(options_of(name))
                if len(options) > 1:
                    raise Unclear(f"{name} could be {' or '.join(options[:5])}")
                if options:
                    self.targets[name] = options[0]
        chosen = self.one_for_each_place()
        if doubt := next(self.doubts(), None):
            raise Unclear(doubt)
        self.targets = {name: place for place, name in chosen.items()}
        return {place: self.files[name] for place, name in chosen.items()}

    def work_so_far(self) -> dict[str, str]:
        found = {self.targets[name]: name for name in self.changed}
        return {
            at: found[at] for at in found if at in self.places.sources and self.places.is_code(at)
        }

    def same_name(self, name: str) -> Iterable[str]:
        """Of its namesakes, those whose folders end most like its own."""
        file, ours = self.files[name], plain(self.lying[name]).split("/")[-2::-1]

        def likeness(place: str) -> tuple[bool, int, bool, bool]:
            theirs = plain(place).split("/")[-2::-1]
            is_original = self.places.is_untouched(file, place)
            shared = len(commonprefix([ours, theirs]))
            return ours == theirs, shared, is_original, self.task.allows(place)

        ranks = {place: likeness(place) for place in self.places.namesakes(name)}
        top = max(ranks.values(), default=None)
        best = [place for place in ranks if ranks[place] == top]
        if best and self.places.is_untouched(file, best[0]):
            best = best[:1]  # it is no change, wherever it goes
        return [place for place in best if self.may_take(name, place)]

    def may_take(self, name: str, place: str) -> bool:
        """A backup, or a new file, may share its name with one of the task's."""
        path = self.lying[name]
        is_wanted = place in self.places.wanted
        if dirname(path) == dirname(place):
            return is_wanted or place not in self.present
        is_nested = self.task.allows(path) and path.startswith(join(dirname(place), ""))
        if is_nested and basename(place) == "__init__.py":
            return False
        if place in self.present or is_nested:
            return is_wanted and not self.worked
        if is_wanted or not self.task.allows(place):
            return is_wanted or self.places.is_untouched(self.files[name], place)
        if "/" in path:
            return not (self.task.allows(path) or self.task.sets_aside(path))
        return not (self.task.allows(path) and any("/" in each for each in self.present))

    def longer_name(self, name: str) -> Iterable[str]:
        """For `ann_shipping.py`, if shipping.py is yet to be found."""
        free = [] if self.worked else self.free_for(name)
        return [place for place in free if naming.mentions(name, place)]

    def same_kind(self, name: str) -> Iterable[str]:
        """For `homework.py`, if no other work is found."""
        if self.worked or self.places.is_in_folder(self.lying[name]):
            return []
        return [place for place in self.free_for(name) if basename(place) != "__init__.py"]

    def free_for(self, name: str) -> list[str]:
        """The places that a file could be meant for, though its name is not theirs."""
        path, places = self.lying[name], self.places
        # Only a reference can show that the task does not ask for a new file.
        if not places.is_code(path) or (self.task.allows(path) and not places.solved):
            return []
        free = (places.wanted if places.is_in_folder(path) else places.sources) - self.worked.keys()
        return [place for place in free if suffix(place) == suffix(path)]

    def beside_neighbour(self, name: str) -> Iterable[str]:
        """New code goes along with the file that it lay beside, into that file's package."""
        path = self.lying[name]
        options = {
            join(dirname(place), basename(path))
            for place, origin in self.worked.items()
            if dirname(self.lying[origin]) == dirname(path) and suffix(place) == suffix(path)
        }
        return filter(self.places.is_source, options - self.present)

    def name_in_use(self, name: str) -> Iterable[str]:
        """A new `fees-1.py` is the `fees` that another file asks for."""
        first = naming.first_names(name)[-1]
        place = join(dirname(self.targets[name]), first)
        if place == self.targets[name] or place in self.places.all or not self.task.allows(place):
            return []
        is_taken = join(dirname(self.lying[name]), first) in self.lying.values()
        in_use = set().union(*(self.asks_for(at) for at in self.files if self.places.is_code(at)))
        is_meant = stem(first) in in_use and stem(name) not in in_use
        return [place] if is_meant and not is_taken else []

    def asks_for(self, name: str) -> set[str]:
        """The modules that Python imports and the files that it quotes; any other code's words."""
        if name not in self.asked_for:
            text = (content(self.files[name]) or b"").decode(errors="replace")
            lines = IMPORT.findall(text) if suffix(self.targets[name]) == ".py" else [text]
            self.asked_for[name] = {*re.findall(r"\w+", " ".join(lines)), *QUOTED.findall(text)}
        return self.asked_for[name]

    def one_for_each_place(self) -> dict[str, str]:
        """Of several files for one place, a changed one counts. Two changed ones must agree."""
        chosen: dict[str, str] = {}
        for name, place in self.targets.items():
            file, rival = self.files[name], chosen.setdefault(place, name)
            if rival == name or looks_alike(file, self.files[rival]):
                continue
            if self.places.is_untouched(self.files[rival], place):
                chosen[place] = name
            elif self.task.allows(place) and not self.places.is_untouched(file, place):
                raise Unclear(f"both {rival} and {name} could be {place}")
        return chosen

    def doubts(self) -> Iterator[str]:
        """Students hand in drafts and backups too, so a file that is left over may be the work."""
        spare = self.left_over()
        for place in sorted(self.worked.keys() | self.places.solved & self.places.wanted):
            name = self.worked.get(place)
            if name is None:
                for other in filter(self.places.is_code, spare):
                    if not self.worked or self.is_named_after(other, place):
                        yield f"{other} could be a file of its own, or {place}"
                continue
            beside = (at for at in self.files if self.is_work(at) or naming.mentions(at, place))
            if is_backup(name) and any(is_backup(name, other, place) for other in beside):
                yield f"{name} could be {place}, or a backup"
            for other in (other for other in spare if self.is_rival(other, name)):
                yield f"both {name} and {other} could be {place}"

    def is_work(self, name: str) -> bool:
        """Whether it is of a kind that might hold work. An essay is not."""
        return self.places.is_code(name) or suffix(name) in UNREADABLE

    def left_over(self) -> list[str]:
        """The changed files that have no place, and that the work does not load."""
        spare = {name for name in self.changed if self.targets[name] not in self.places.all}
        loaded = self.files.keys() - spare
        spare = {name for name in spare if self.is_work(name) and stem(name) != "__init__"}
        spare = {name for name in spare if content(self.files[name])}
        while spare and loaded:
            asked = set().union(*map(self.asks_for, filter(self.places.is_code, loaded)))
            loaded = {name for name in spare if self.module(name) in asked}
            spare -= loaded
        return sorted(spare)

    def module(self, name: str) -> str:
        """The word by which an import would tell it from the task's own files."""
        path = self.targets[name]
        return basename(dirname(path)) if self.places.namesakes(path) else stem(path)

    def is_named_after(self, name: str, place: str) -> bool:
        is_like = self.places.is_code(name) and naming.mentions(name, place)
        return is_like and not is_backup(name, place, self.root)

    def is_rival(self, other: str, name: str) -> bool:
        """Whether a file that is left over has a claim to the place that `name` took."""
        place = self.targets[name]
        if is_backup(other, name, place) or looks_alike(self.files[other], self.files[name]):
            return False
        if not self.places.is_code(other):
            if stem(other) == stem(name):
                return False  # a notebook beside its export
        elif {stem(name), stem(place)} & (self.asks_for(other) - self.asks_for(name)):
            return False  # it tries the work out
        if self.is_named_after(other, place):
            return True
        # A file of any name is a rival if it lies higher up, or if the other's name is a guess.
        is_below = other.startswith(join(dirname(name).removesuffix(dirname(place)), ""))
        is_guess = place not in self.places.namesakes(name) or "copy" in plain(basename(name))
        return is_guess or not is_below

    def notes(self) -> list[str]:
        found = [f"took {self.root} for the workspace"] if self.root else []
        for name, place in self.targets.items():
            original = min(self.places.sources & {*self.places.namesakes(name)}, default=place)
            if place != unwrapped(name, self.root):
                found.append(f"took {name} for {place}")
            elif (
                place != original
                and place not in self.places.all
                and basename(name) != "__init__.py"
            ):
                found.append(f"did not take {name} for {original}")
        return found
