"""Reading a model's prose: what is its answer, and which files its code blocks stand for."""

from __future__ import annotations

import re
from collections.abc import Iterable

FENCED = r"^(?P<fence>`{3,})[^`\n]*\n(?P<code>.*?)^(?P=fence)`*[ \t\r]*$"
THOUGHT = r"(?<!`)<(?P<tag>think|thinking)>.*?(?:</(?P=tag)>|\Z)"
LONE_END = r"(?<!`)</think>"  # some chat templates open the tag themselves
FLAGS = re.MULTILINE | re.DOTALL


def without_thoughts(text: str) -> str:
    """Drafts stand between <think> tags. Inside a code block such a tag is only text."""
    kept, start = "", 0
    for found in re.finditer(f"{FENCED}|{THOUGHT}|{LONE_END}", text, FLAGS):
        if found["fence"]:
            continue
        kept = kept + text[start : found.start()] if found["tag"] else ""
        start = found.end()
    return (kept + text[start:]).lstrip() if start else text


def mentioned(names: Iterable[str], text: str) -> list[str]:
    words = {word.rstrip(".") for word in re.findall(r"[\w./-]+", text)}
    return [name for name in names if name in words or (" " in name and name in text)]


def rewritten_files(text: str, shown: list[str], expected: list[str]) -> dict[str, str]:
    """Each code block under a path. Failing that, a block for the only file that is expected."""
    text = without_thoughts(text)
    blocks: dict[str, list[str]] = {}
    start = 0
    for block in re.finditer(FENCED, text, FLAGS):
        line_above = text[start : block.start()].strip().rpartition("\n")[2]
        blocks.setdefault(path_in(line_above, shown), []).append(block["code"])
        start = block.end()
    unnamed = blocks.pop("", [])
    if unnamed and not blocks and len(expected) == 1:
        blocks[expected[0]] = unnamed
    # Of several blocks for one file, the shorter ones are excerpts or examples.
    return {path: max(contents, key=len) for path, contents in blocks.items()}


def path_in(line: str, shown: list[str]) -> str:
    """The one path that a line names; empty if there is none, or several."""
    label = re.sub(r"^[#*` ]*(File:)?", "", line).strip("*`:\r ")
    if re.fullmatch(r"[\w./-]*[./]\w+", label):
        return label
    paths = mentioned(shown, line)
    return paths[0] if len(paths) == 1 else ""
