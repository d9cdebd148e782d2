"""Small working tasks. A template is one text file, in which a line `=== PATH` starts each file."""

from __future__ import annotations

import json
import re
from pathlib import Path

from factorykit.files import read_text, write_whole
from factorykit.new.drafts import Draft

TYPES = ("bugfix", "feature", "refactor", "perf")


def write(draft: Draft, kind: str, request: str | None) -> None:
    text = read_text(Path(__file__).with_name("templates") / f"{kind}.txt")
    for name in ("baseline", "candidates", "hidden", "suite"):
        text = text.replace(f"<{name}>", getattr(draft, name))
    _, keys, *parts = re.split(r"(?m)^=== (?:task|(.+))\n", text)[1:]
    for name, content in zip(parts[::2], parts[1::2]):
        write_whole(draft.root / name, content)
    draft.save(json.loads(keys) | ({"request": request} if request else {}))
    draft.list_tests()
