"""Unpacking zip files."""

import zipfile
from pathlib import Path


class UnsafeArchive(Exception):
    """The archive must not be unpacked."""


def extract(archive, destination):
    """Unpack `archive` into `destination`, and list the files written."""
    written = []
    with zipfile.ZipFile(archive) as source:
        for entry in source.infolist():
            if entry.filename.startswith("../"):
                raise UnsafeArchive(entry.filename)
            target = Path(destination, entry.filename)
            if entry.is_dir():
                target.mkdir(parents=True, exist_ok=True)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(source.read(entry))
                written.append(entry.filename)
    return written
