"""Reading a model's prose: what is its answer, and which files its code stands for."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import product
from pathlib import PurePosixPath
from textwrap import dedent

FLAGS = re.MULTILINE | re.DOTALL
FENCED = r"(?:^(?P<indent>[ \t>]*)|(?<=[:.] ))(?P<fence>`{3,}|~{3,})[^`\n]*\n(?P<code>.*?)"
FENCED += r"(?P<end>^(?P=indent)? {0,3}(?P=fence)[`~]*[ \t\r]*$|\Z)"
THOUGHT = r"(?<!`)<(?P<tag>think|thinking)>.*?(?:</(?P=tag)>|\Z)"
LONE_END = r"(?<!`)</think>"  # some chat templates open the tag themselves
PATH = r"[\w./-]*[./]\w+"
DOCSTRING = r"""(?P<quotes>"{3}|'{3}).*?(?P=quotes)"""
SENTENCE = r"[A-Z][a-z']*[,.:!]?(?: (?![^`\n]*=)[^\n]*)?"  # and it assigns nothing
TAG = r"[<\[]/?(?i:code|file|answer|solution|python)\b[^\n]*[>\]]"
PROSE = rf"^(?:{SENTENCE}|(?:\d+\.|[-*`])[^\n]*|{PATH}:?|{TAG})\r?$"
MOST_STRAY_LINES = 8  # of other prose, at each end of bare code
DEFINITION = r"(?m)^(?:export |default |async |pub )*(?:def|class|function|func|fn|const) (\w+)"


def without_thoughts(text: str) -> str:
    """Drafts stand between <think> tags. Inside a code block such a tag is only text."""
    kept, start = "", 0
    for found in re.finditer(f"{FENCED}|{THOUGHT}|{LONE_END}", text, FLAGS):
        if not found["fence"]:
            kept = kept + text[start : found.start()] if found["tag"] else ""
            start = found.end()
    return (kept + text[start:]).lstrip("\r\n") if start else text


def mentioned(names: Iterable[str], text: str) -> list[str]:
    words = {word.rstrip(".") for word in re.findall(r"[\w./-]+", text)}
    return [name for name in names if name in words or (" " in name and name in text)]


def rewritten_files(text: str, shown: dict[str, str], expected: list[str]) -> dict[str, str]:
    """The new text of each file. `shown` holds the old; the request is about the `expected`."""
    found = code_in(without_thoughts(text))
    blocks = [labelled(above, dedent(code), shown) for above, code in found]
    only = expected[0] if len(expected) == 1 and not any(path for path, _ in blocks) else ""
    offers: dict[str, list[str]] = {}
    for path, code in blocks:
        owners = [name for name in expected if defined(code) & defined(shown[name])]
        if path := path or (owners[0] if len(owners) == 1 else only):
            offers.setdefault(path, []).append(code)
    return {path: best(codes, path, shown.get(path, "")) for path, codes in offers.items()}


def code_in(text: str) -> Iterator[tuple[str, str]]:
    """The line above each block, and its code. Among fences, bare code must define something."""
    start = 0
    for block in re.finditer(FENCED, text, FLAGS):
        prose, code, start = text[start : block.start()], block["code"], block.end()
        yield from ((above, bare) for above, bare in bare_blocks(prose) if defined(bare))
        if not block["end"]:  # it may be closed at the end of a line of code
            code = re.sub(rf"(?s)(?<=\S){block['fence']}(\r?\n.*)?\Z", "\n", code)
        if ">" in (block["indent"] or ""):
            code = re.sub(r"(?m)^ *> ?", "", code)
        if code or block["end"]:  # a lone fence at the end opens nothing
            yield prose.strip().rpartition("\n")[2], code
    rest = bare_blocks(text[start:])
    yield from ((above, bare) for above, bare in rest if defined(bare) or not start)


def bare_blocks(text: str) -> Iterator[tuple[str, str]]:
    """With no fence, code is what stands between the lines of prose."""
    above, start = "", 0
    for line in re.finditer(rf"{DOCSTRING}|{PROSE}|\Z", text, FLAGS):
        if not line["quotes"]:
            code = text[start : line.start()]
            if re.search(r"[=(]", code):
                yield above, trimmed(code)
            above, start = line[0], line.end()


def trimmed(code: str) -> str:
    """Not all prose looks like an English sentence. Python's parser tells what is left of it."""
    lines = code.strip("\r\n").split("\n")
    for tail, head in product(range(min(len(lines), MOST_STRAY_LINES)), repeat=2):
        end = len(lines) - tail
        kept = dedent("\n".join(lines[head:end])).strip("\r\n") + "\n"
        cuts_a_body = any(re.match(r"\s+\S", line) for line in lines[:head] + lines[end:])
        if not cuts_a_body and defined(kept) and defined(code) <= defined(kept) and compiles(kept):
            return kept
    return dedent("\n".join(lines)) + "\n"


def labelled(above: str, code: str, shown: Collection[str]) -> tuple[str, str]:
    """The path that a block is given, if any, and its code."""
    first, _, rest = code.partition("\n")
    if rest and (path := meant_by(first.strip(), shown)) in shown:
        return path, rest
    label = re.sub(r"^[#*` ]*(File:)?", "", above).strip("*`:\r ")
    if re.fullmatch(PATH, label) and label.rpartition(".")[2] not in defined(code):
        return meant_by(label, shown), code
    paths = mentioned(shown, above)
    return paths[0] if len(paths) == 1 else "", code


def meant_by(path: str, shown: Collection[str]) -> str:
    """A model may leave a file's folders out, or make up a place for the workspace."""
    path = path.removeprefix("./")
    alike = [name for name in shown if name.endswith(f"/{path}")]
    alike += [name for name in shown if path.startswith("/") and path.endswith(f"/{name}")]
    return alike[0] if len(alike) == 1 and path not in shown else path


def best(codes: list[str], path: str, old: str) -> str:
    """The new file, among quotations of the old one, excerpts, and examples of its use."""
    module = re.escape(PurePosixPath(path).stem)
    its_import = rf"(?m)^(from|import) (\w+\.)*{module}\b|(require\(|from )['\"]\.\S*/{module}\b"

    def merit(code: str) -> tuple[int, ...]:
        in_common = len(defined(code) & defined(old))
        return (
            not path.endswith(".py") or compiles(code),
            not re.search(its_import, code) or bool(re.search(its_import, old)),
            essence(code) != essence(old),
            in_common > 0,
            essence(code) not in essence(old),
            in_common,
            codes.index(code) if in_common else len(code),  # a model corrects itself as it goes
        )

    return max(codes, key=merit)


def defined(code: str) -> set[str]:
    return set(re.findall(DEFINITION, code))


def essence(code: str) -> str:
    """Without comments and blank lines, which a quotation adds and drops."""
    lines = (re.sub(r"(^|\s)(#|//).*", "", line).rstrip() for line in code.splitlines())
    return "\n".join(filter(None, lines))


def compiles(code: str) -> bool:
    try:
        return bool(ast.parse(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
