"""Unpacking zip files."""

import stat
import zipfile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote


class UnsafeArchive(Exception):
    """The archive must not be unpacked."""


def extract(archive, destination):
    """Unpack `archive` into `destination`, and list the files written."""
    destination = Path(destination)
    with zipfile.ZipFile(archive) as source:
        files, folders = plan(source.infolist())
        check_destination(destination, files, folders)
        for entry in files.values():
            source.read(entry)  # raises if the checksum is wrong
        destination.mkdir(parents=True, exist_ok=True)
        for path in sorted(folders):
            (destination / path).mkdir(exist_ok=True)
        for path, entry in files.items():
            (destination / path).write_bytes(source.read(entry))
    return [str(path) for path in files]


def plan(entries):
    """The entry for each file's path, and the paths of all the folders below the destination."""
    here = PurePosixPath()
    files, folders = {}, {here}
    for entry in entries:
        check_name(entry.filename)
        if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise UnsafeArchive(f"{entry.filename!r} is a link or a special file")
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        folders.update(path.parents)
        if entry.filename.endswith(("/", "\\")):
            folders.add(path)
        elif path in files:
            raise UnsafeArchive(f"{path} occurs twice")
        else:
            files[path] = entry
    if folders & files.keys():
        raise UnsafeArchive("a path is both a file and a folder")
    return files, folders - {here}


def check_name(name):
    # Decoding never takes away a separator, a colon or a `..` part, so the last form tells all.
    while unquote(name) != name:
        name = unquote(name)
    name = name.replace("\\", "/")
    if name.startswith("/") or ":" in name or ".." in name.split("/"):
        raise UnsafeArchive(f"{name!r} may lead out of the destination")


def check_destination(destination, files, folders):
    for path in [*folders, *files]:
        target = destination / path
        if target.is_symlink():
            raise UnsafeArchive(f"{target} is a link")
        if target.exists() and target.is_dir() != (path in folders):
            raise UnsafeArchive(f"{target} is in the way")
