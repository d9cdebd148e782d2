"""The protected suite for safe-zip. The builder never sees it.

Every bad entry aims at the test's own temporary folder: the destination lies three levels down in
it, and absolute names are made from its path. Code that follows them harms nothing else.
"""

import os
import stat
import tempfile
import unittest
import warnings
import zipfile
from pathlib import Path
from urllib.parse import quote

from challenge.archives import UnsafeArchive, extract
from challenge.themes import install_theme
from support import CannotJudge, gates, isolate


def extract_from(folder, archive, destination):
    before = os.getcwd()
    os.chdir(folder)
    try:
        return extract(archive, destination)
    finally:
        os.chdir(before)


def contents(folder):
    """All that is under a folder: a file's bytes, a link's target, or None for a folder."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            held = path.read_bytes() if path.is_file() else None
            found[path.relative_to(folder).as_posix()] = (
                os.readlink(path) if path.is_symlink() else held
            )
    return found


class Gates(unittest.TestCase):
    def test_it_compiles(self):
        gates.compiles("challenge")

    def test_public_tests_pass(self):
        gates.public_tests("tests/test_public.py")


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name).resolve()
        self.archive = self.root / "upload.zip"
        self.out = self.root / "site/themes/out"

    def pack(self, *names, mode=0, compression=zipfile.ZIP_STORED):
        """Each file holds its own name. `mode` is the last entry's."""
        with warnings.catch_warnings(), zipfile.ZipFile(self.archive, "w") as archive:
            warnings.simplefilter("ignore")  # about a repeated name
            for number, name in enumerate(names, start=1):
                entry = zipfile.ZipInfo()
                entry.filename, entry.create_system = name, 3
                entry.external_attr = mode << 16 if number == len(names) else 0
                archive.writestr(entry, "" if name.endswith(("/", "\\")) else name, compression)

    def put(self, name):
        (self.out / name).parent.mkdir(parents=True, exist_ok=True)
        (self.out / name).write_bytes(b"old")

    def link(self, path, target):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.symlink_to(target, target.is_dir())
        except OSError as error:
            raise CannotJudge(f"this suite must be able to make symbolic links: {error}") from None

    def assert_raises_cleanly(self, kind, case):
        before = contents(self.root)
        with self.assertRaises(kind, msg=case):
            extract(self.archive, self.out)
        self.assertEqual(contents(self.root), before, case)

    def assert_unsafe(self, *names, mode=0):
        self.pack(*names, mode=mode)
        self.assert_raises_cleanly(UnsafeArchive, names)

    def assert_each_unsafe(self, *names):
        for name in names:
            self.assert_unsafe(name)


class Names(Case):
    def test_parent_parts_with_either_slash(self):
        self.assert_each_unsafe(
            "../x", "..\\x", "a/../../x", "a\\..\\..\\x", "a/..\\../x", "./../x"
        )

    def test_a_neighbour_whose_name_starts_like_the_destination(self):
        self.assert_each_unsafe("../out-old/x", "a/../../outer")

    def test_parent_parts_that_stay_inside(self):
        self.assert_each_unsafe("a/../x", "../out/x", "a/b/..")

    def test_folders_are_checked_too(self):
        self.assert_each_unsafe("../x/", "a\\..\\..\\x\\", "../", "%2e%2e/x/")

    def test_absolute_names(self):
        for path in (self.root / "x", self.out / "x"):
            name = path.as_posix().removeprefix(path.drive)
            self.assert_each_unsafe(name, name.replace("/", "\\"), name + "/")

    def test_drives_and_other_colons(self):
        drive = self.root.drive or "C:"
        name = drive + (self.root / "x").as_posix().removeprefix(self.root.drive)
        self.assert_each_unsafe(name, name.replace("/", "\\"), f"{drive.lower()}x")
        self.assert_each_unsafe(f"./{drive}x", "a/notes.txt:stream")

    def test_percent_encoding(self):
        self.assert_each_unsafe("%2e%2e/x", "%2E./x", "..%2fx", "..%5Cx", "a%2f%2e%2e%2f..%2fx")
        absolute = (self.root / "x").as_posix().removeprefix(self.root.drive)
        self.assert_each_unsafe(quote(absolute, safe=""), "notes%3Ax", "%ff/%2e%2e/x")

    def test_repeated_percent_encoding(self):
        self.assert_each_unsafe("%252e%252e/x", "..%255cx", "%25%32%65./x", f"..%{'25' * 40}2fx")


class Links(Case):
    def test_entries_of_other_types(self):
        for kind in (stat.S_IFLNK, stat.S_IFIFO, stat.S_IFCHR, stat.S_IFBLK, stat.S_IFSOCK):
            self.assert_unsafe("x", mode=kind | 0o644)
        self.assert_unsafe("x/", mode=stat.S_IFLNK | 0o777)

    def test_a_linked_folder_in_the_destination(self):
        self.put("real/keep")
        self.link(self.out / "away", self.root / "site")
        self.link(self.out / "deep/near", self.out / "real")
        self.assert_each_unsafe("away/x", "away/new/x", "away/", "deep/near/x", "deep\\near\\new/")

    def test_a_linked_file_in_the_destination(self):
        self.put("../secret")
        self.put("keep")
        self.link(self.out / "away", self.out.parent / "secret")
        self.link(self.out / "near", self.out / "keep")
        self.assert_each_unsafe("away", "near")

    def test_a_dangling_link_in_the_destination(self):
        self.link(self.out / "loose", self.root / "missing")
        self.assert_each_unsafe("loose", "loose/x")

    def test_a_link_that_is_not_in_the_way_is_harmless(self):
        self.link(self.out / "loose", self.root / "missing")
        self.pack("x")
        self.assertEqual(extract(self.archive, self.out), ["x"])
        self.assertTrue((self.out / "loose").is_symlink())

    def test_the_destination_may_be_a_link(self):
        (self.root / "real").mkdir()
        self.link(self.out, self.root / "real")
        self.pack("./", "a/x")
        self.assertEqual(extract(self.archive, self.out), ["a/x"])
        self.assertEqual(extract(self.archive, self.out / "below"), ["a/x"])
        self.assertEqual((self.root / "real/a/x").read_bytes(), b"a/x")


class Clashes(Case):
    def test_one_file_twice(self):
        for again in ("a/x", "a\\x", "./a//x", "a/x/."):
            self.assert_unsafe("a/x", "b", again)

    def test_a_file_that_is_the_destination(self):
        self.assert_each_unsafe(".", "./.")

    def test_file_and_folder_in_the_archive(self):
        for names in [("a", "a/x"), ("a", "a/"), ("a/b", "a\\b\\c\\x"), ("a", "a/b/")]:
            self.assert_unsafe(*names)
            self.assert_unsafe(*reversed(names))

    def test_file_and_folder_in_the_destination(self):
        self.put("folder/file")
        self.assert_each_unsafe("folder", "folder/file/", "folder/file/x", "folder/file/a/x")


class NothingIsWritten(Case):
    def test_before_a_bad_entry(self):
        self.assert_unsafe("good", "folder/", "../x", "later")
        self.assert_unsafe("good", "link", mode=stat.S_IFLNK | 0o777)

    def test_over_an_existing_file(self):
        self.put("good")
        self.put("file")
        self.assert_unsafe("good", "new/x", "../x")
        self.assert_unsafe("good", "new/x", "file/x")

    def test_before_a_wrong_checksum(self):
        self.pack("good", "new/x", "spoilt")
        self.archive.write_bytes(
            self.archive.read_bytes().replace(b"spoiltspoilt", b"spoiltSPOILT")
        )
        self.assert_raises_cleanly(zipfile.BadZipFile, "a new destination")
        self.put("good")
        self.assert_raises_cleanly(zipfile.BadZipFile, "an existing destination")

    def test_for_a_file_that_is_no_zip(self):
        self.archive.write_bytes(b"hello")
        self.assert_raises_cleanly(zipfile.BadZipFile, "no zip")


class GoodArchives(Case):
    def test_files_and_folders(self):
        self.pack("z", "empty/", "a/b/x", "a/", "a/", "m", compression=zipfile.ZIP_DEFLATED)
        self.assertEqual(extract(self.archive, self.out), ["z", "a/b/x", "m"])
        expected = {"z": b"z", "empty": None, "a": None, "a/b": None, "a/b/x": b"a/b/x", "m": b"m"}
        self.assertEqual(contents(self.out), expected)

    def test_deep_folders_that_have_no_entries(self):
        self.pack("a/b/c/d/e/f/g/h/x")
        self.assertEqual(extract(self.archive, self.out), ["a/b/c/d/e/f/g/h/x"])
        self.assertEqual(contents(self.out)["a/b/c/d/e/f/g/h/x"], b"a/b/c/d/e/f/g/h/x")

    def test_either_slash_and_ignored_parts(self):
        self.pack("./", "a\\x", "./a//y", "a/.\\z", "empty\\")
        self.assertEqual(extract(self.archive, self.out), ["a/x", "a/y", "a/z"])
        files = {"a/x": b"a\\x", "a/y": b"./a//y", "a/z": b"a/.\\z"}
        self.assertEqual(contents(self.out), {"a": None, "empty": None, **files})

    def test_harmless_names_are_used_as_they_stand(self):
        names = [
            "..a",
            "a..b",
            ".hidden",
            "100%",
            "a%20b",
            "a b",
            "a%2fb",
            "%2e",
            "%ff",
            "%252e",
            "ß",
        ]
        self.pack(*names)
        self.assertEqual(extract(self.archive, self.out), names)
        self.assertEqual(contents(self.out), {name: name.encode() for name in names})

    def test_ordinary_modes(self):
        for name, mode in [("a", stat.S_IFREG | 0o755), ("b", 0o644), ("c/", stat.S_IFDIR | 0o755)]:
            self.pack(name, mode=mode)
            extract(self.archive, self.out)
        self.assertEqual(contents(self.out), {"a": b"a", "b": b"b", "c": None})

    def test_existing_files_are_replaced_and_others_stay(self):
        self.put("a/x")
        self.put("a/keep")
        self.pack("a/", "a/x")
        before = contents(self.root)
        self.assertEqual(extract(self.archive, self.out), ["a/x"])
        self.assertEqual(contents(self.root), before | {"site/themes/out/a/x": b"a/x"})

    def test_an_empty_archive_creates_the_destination(self):
        self.pack()
        self.assertEqual(extract(self.archive, self.out), [])
        self.assertTrue(self.out.is_dir())

    def test_relative_paths_as_text(self):
        self.pack("a/x")
        (self.root / "here").mkdir()
        written = isolate.run(
            extract_from, self.root / "here", "../upload.zip", "../site/themes/out"
        )
        self.assertEqual((written, contents(self.out)), (["a/x"], {"a": None, "a/x": b"a/x"}))

    def test_themes_install_as_before(self):
        self.pack("a", "b/", "b/c")
        self.assertEqual(install_theme(self.archive, self.out), "upload: installed 2 file(s)")
        self.pack("../x")
        self.assertEqual(install_theme(self.archive, self.out), "upload: refused")
