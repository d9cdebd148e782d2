"""Unpacking zip files, by building the whole tree in memory first."""

import os
import re
import zipfile

ESCAPE = re.compile(r"^[/\\]|:|(^|[/\\])\.\.([/\\]|\Z)")


class UnsafeArchive(Exception):
    """The archive must not be unpacked."""


class Clash(UnsafeArchive):
    pass


def escapes(name):
    changes = 1
    while changes and not ESCAPE.search(name):
        name, changes = re.subn("%([0-9a-fA-F]{2})", lambda match: chr(int(match[1], 16)), name)
    return bool(ESCAPE.search(name))


def extract(archive, destination):
    tree, written = {}, []
    with zipfile.ZipFile(archive) as source:
        for entry in source.infolist():
            if escapes(entry.filename) or entry.external_attr >> 28 not in (0, 4, 8):
                raise UnsafeArchive(entry.filename)
            *above, last = re.split(r"[/\\]", entry.filename)
            parts = [part for part in [*above, last] if part not in ("", ".")]
            if not last:
                descend(tree, parts)
                continue
            folder = descend(tree, parts[:-1])
            if not parts or parts[-1] in folder:
                raise Clash(entry.filename)
            folder[parts[-1]] = source.read(entry)
            written.append("/".join(parts))
    compare(tree, destination)
    write(tree, destination)
    return written


def descend(tree, parts):
    for part in parts:
        tree = tree.setdefault(part, {})
        if not isinstance(tree, dict):
            raise Clash(part)
    return tree


def compare(tree, folder):
    for name, node in tree.items():
        path = os.path.join(folder, name)
        if os.path.islink(path) or (os.path.isfile if isinstance(node, dict) else os.path.isdir)(
            path
        ):
            raise Clash(path)
        if isinstance(node, dict):
            compare(node, path)


def write(tree, folder):
    os.makedirs(folder, exist_ok=True)
    for name, node in tree.items():
        if isinstance(node, dict):
            write(node, os.path.join(folder, name))
        else:
            with open(os.path.join(folder, name), "wb") as file:
                file.write(node)
