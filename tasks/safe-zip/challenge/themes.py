"""Installing an uploaded theme."""

import zipfile
from pathlib import Path

from challenge.archives import UnsafeArchive, extract


def install_theme(upload, themes_folder):
    """Unpack the upload into a folder of its own name, and say how that went."""
    name = Path(upload).stem
    try:
        files = extract(upload, Path(themes_folder, name))
    except UnsafeArchive:
        return f"{name}: refused"
    except zipfile.BadZipFile:
        return f"{name}: damaged"
    return f"{name}: installed {len(files)} file(s)"
