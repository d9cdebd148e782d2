"""A scripted stand-in for a model, and two tools, for the lesson's agent loop."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import NamedTuple

SOURCE = "product/shipping.py"
OLD_START = "def quote_cents(weight_oz, zone):"
NEW_START = "def quote_cents(weight_oz, zone, insured_cents=0):"
OLD_END = "    return FIRST_POUND_CENTS[zone] +"
NEW_END = """\
    if insured_cents < 0:
        raise ValueError("insured_cents must not be negative")
    fee = max(100, (insured_cents + 99) // 100) if insured_cents else 0
    return fee + FIRST_POUND_CENTS[zone] +"""


class Call(NamedTuple):
    """What a model wants done. It can do nothing itself."""

    tool: str  # "read" or "write"
    path: str
    content: str = ""


class Reply(NamedTuple):
    text: str
    calls: list[Call]  # none, once the model thinks that it has finished


def ask_model(conversation: list[str]) -> Reply:
    """Like a real model it remembers nothing, and knows only what the conversation holds."""
    if any(message.startswith("wrote ") for message in conversation):
        return Reply("I added insurance.", [])
    for message in conversation:
        if NEW_START in message and NEW_END in message:
            return Reply("The insurance is there already.", [])
        if OLD_START in message:
            edited = message.replace(OLD_START, NEW_START).replace(OLD_END, NEW_END)
            return Reply("Now I can write the change.", [Call("write", SOURCE, edited)])
    return Reply("First I need to see the code.", [Call("read", SOURCE)])


def use_tool(call: Call, workspace: Path) -> str:
    """Carry a call out, or refuse it. Either way the model gets an answer."""
    path = (workspace / call.path).resolve()
    if not path.is_relative_to(workspace.resolve() / "product"):
        return f"refused: {call.path} is outside product/"
    if call.tool == "read":
        return path.read_text(encoding="utf-8")
    path.write_text(call.content, encoding="utf-8")
    return f"wrote {call.path}"


def given_workspace() -> Path:
    if len(sys.argv) != 2 or not Path(sys.argv[1], "TASK.md").is_file():
        sys.exit("Name a folder that was made by: python -m factorykit start t1-insurance FOLDER")
    return Path(sys.argv[1])
