"""Getting the runner into the processes of a test command, however it starts them.

It loads through PYTHONPATH and NODE_OPTIONS. Whatever would undo that is rewritten, in the command
and in the shell scripts and makefiles that it leads to. `tools` is the folder that holds it.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from _runner.events import TOOLS, WATCH
from support.commands import python_path

PRELOAD = "_runner/command/node_preload.cjs"
SCRIPT = re.compile(r".*\.(sh|bash|mk)|makefile")
SHEBANG = re.compile(rb"#!.*sh\b")


def guarding(tools: str) -> dict[str, str]:
    """The variables that give any Python the import guard."""
    return {"PYTHONPATH": python_path(tools), TOOLS: tools}


def watching(tools: str) -> dict[str, str]:
    """And those that give a test runner the events and the tripwires too."""
    preload = json.dumps(os.path.join(tools, PRELOAD), ensure_ascii=False)
    node = f"--require {preload} {os.environ.get('NODE_OPTIONS', '')}"
    return {**guarding(tools), WATCH: "1", "NODE_OPTIONS": node}


def rewrite(text: str, tools: str, quote: Callable[[str], str] = shlex.quote) -> str:
    path, preload = python_path(tools), os.path.join(tools, PRELOAD)
    settings = " ".join(f"{name}={quote(value)}" for name, value in watching(tools).items())
    additions = {
        r"(?<![\w${])PYTHONPATH(=|[ \t]*:=[ \t]*|[ \t]+=[ \t]*)": quote(path + os.pathsep),
        r"\bunset [\w ]*\bPYTHONPATH\b[\w ]*": f"; export PYTHONPATH={quote(path)} ",
        r"\benv (-i|-u PYTHONPATH)(?= [^-])": f" {settings}",
        r"\bnode(js|\.exe)?(?= (-[^|;&\n]*)?--test\b)": f" --require {quote(preload)}",
    }
    for pattern, addition in additions.items():
        text = re.sub(pattern, r"\g<0>" + addition.replace("\\", r"\\"), text)
    return re.sub(r" -[IE](?=( -\w+)* -m [a-z_])", "", text)  # the import guard does their job


def wire_command(words: list[str], tools: str) -> list[str]:
    if words[:2] == ["sh", "-c"]:
        return [*words[:2], rewrite(words[2], tools), *words[3:]]

    def hide_spaces(word: str) -> str:
        return word.replace(" ", "\0")

    line = rewrite(" ".join(map(hide_spaces, words)), tools, hide_spaces)
    return [word.replace("\0", " ") for word in line.split(" ")]


def wire_scripts(words: list[str], tools: str, root: str, names: list[str]) -> None:
    """Those that the command names, and those that they name. `names` are the files in `root`."""
    unread: dict[str, list[Path]] = {}
    for name in names:
        unread.setdefault(name.rpartition("/")[2].lower(), []).append(Path(root, name))
    texts = [" ".join(words)]
    for text in texts:  # it grows
        named = set(re.findall(r"[\w.-]+", re.sub(r"\bg?make\b", "makefile", text.lower())))
        for path in [path for name in named for path in unread.pop(name, [])]:
            if is_script(path):
                texts.append(script := path.read_bytes().decode(errors="surrogateescape"))
                if (wired := rewrite(script, tools)) != script:
                    path.write_bytes(wired.encode(errors="surrogateescape"))


def is_script(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(SCRIPT.fullmatch(path.name.lower()) or SHEBANG.match(file.readline(200)))
