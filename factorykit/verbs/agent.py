"""A small agent: a proposer suggests read, write and bash calls, and a controller checks them.

It works in DIR, on the request in $FACTORY_REQUEST_FILE or else DIR/TASK.md.

examples:
  factorykit start t1-insurance work
  factorykit agent work --script lesson/scripts/clear.json \\
      --allow "python -m unittest discover -s product"
  factorykit agent work --url http://127.0.0.1:8080/v1 --model my-model --one-shot
"""

from __future__ import annotations

import json
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from factorykit.agent import loop
from factorykit.agent.controller import Controller
from factorykit.agent.endpoint import Endpoint
from factorykit.agent.proposers import Chat, OneShot, Replay
from factorykit.base.files import read_text
from factorykit.base.terminal import printable_block, say
from factorykit.verbs import options

EXIT = {"final": 0, "step_limit": 1}
HEADING = r"^#+\s+You\s+may\s+(?:not\s+)?change:?"
ITEMS = r"(?:\s*^[ \t]*[-*]\s.*)+"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, nargs="?", default=Path(), help="default: this folder")
    add("--script", metavar="FILE", type=Path, help="replay these replies instead of a model's")
    add("--url", metavar="BASE_URL", help="an OpenAI-compatible API (default: $OPENAI_BASE_URL)")
    add("--model", metavar="NAME", help="the model to ask there")
    add("--key-env", metavar="NAME", help="the variable with the key (default: OPENAI_API_KEY)")
    add("--effort", metavar="E", help="sent as reasoning_effort")
    add("--one-shot", action="store_true", help="ask once for whole files, with no tool calls")
    words = "the most replies to ask for (default: %(default)s)"
    add("--max-steps", metavar="N", type=options.positive, default=30, help=words)
    words = "a command that the agent may run, word for word; can be repeated"
    add("--allow", metavar="COMMAND", action="append", default=[], help=words)
    add("--json", action="store_true", help="print each step, and the end, as a line of JSON")


def main(args: Namespace) -> int:
    request = read_request(args.folder)
    key = os.environ.get(args.key_env or "OPENAI_API_KEY", "").strip()
    allowed, protected = read_paths(request)
    controller = Controller(args.folder, allowed, protected, args.allow, key)
    proposer = choose_proposer(args, request, controller, key)
    first = {"prompt": proposer.prompt}
    for event in loop.work(proposer, controller, args.max_steps):
        if args.json:
            kind = "step" if isinstance(event, loop.Round) else "end"
            print(json.dumps({"type": kind, **asdict(event), **first}))
            first = {}
        elif isinstance(event, loop.Round):
            print_round(event)
        else:
            print_end(event)
        sys.stdout.flush()
    assert isinstance(event, loop.Farewell)
    return EXIT.get(event.stop, 2)


def read_request(folder: Path) -> str:
    path = Path(os.environ.get("FACTORY_REQUEST_FILE") or folder / "TASK.md")
    if not folder.is_dir() or not path.is_file():
        missing = path if folder.is_dir() else folder
        raise ValueError(f"there is no {missing}; make a folder with: factorykit start TASK DIR")
    if not (request := read_text(path)).strip():
        raise ValueError(f"{path} is empty; write the request there")
    return request


def read_paths(request: str) -> list[list[str]]:
    """The allowed paths and the protected. `run` gives them as data.

    By hand there may be no task, so the request's last lists count: earlier ones are quotations.
    """
    if given := os.environ.get("FACTORY_PATHS"):
        return list(json.loads(given))
    last = "".join(re.findall(rf"(?mi)(?:{HEADING}{ITEMS}\s*)+", request)[-1:])
    lists = {}
    for heading, items in re.findall(rf"(?mi)({HEADING})({ITEMS})", last):
        lists["not" in heading.lower()] = re.findall(r"[-*]\s+`?(.*[^`\s])", items)
    return [lists.get(False, ["."]), lists.get(True, [])]


def choose_proposer(
    args: Namespace, request: str, controller: Controller, key: str
) -> loop.Proposer:
    if args.script:
        if args.url or args.one_shot:
            raise ValueError("--script stands in for a model; leave out --url and --one-shot")
        task = os.environ.get("FACTORY_TASK") or request.partition("\n")[0].lstrip("# ")
        return Replay(args.script, task, request, controller)
    if not (url := args.url or os.environ.get("OPENAI_BASE_URL")):
        raise ValueError("give --script FILE, or --url BASE_URL (or set OPENAI_BASE_URL)")
    if not args.model:
        raise ValueError("name the model to ask with --model NAME")
    if args.key_env and not key:
        raise ValueError("--key-env takes the name of a variable, and that one is not set")
    endpoint = Endpoint(url, args.model, key, args.effort)
    return (OneShot if args.one_shot else Chat)(endpoint, request, controller)


def print_round(step: loop.Round) -> None:
    print(printable_block(f"[{step.request}] {step.text}".rstrip()))
    for call in step.calls:
        given = call["input"] if isinstance(call["input"], dict) else {}
        lines = str(call["result"]).splitlines()
        is_text = call["name"] == "read" and not call["is_error"]
        outcome = f"{len(lines)} lines" if is_text else lines[0][:200]
        say(f"    {call['name']} {given.get('path') or given.get('command') or ''}: {outcome}")


def print_end(end: loop.Farewell) -> None:
    say(f"stop: {end.stop}" + (f" - {end.error}" if end.error else ""))
    if check := end.last_check:
        result = "passed" if check.passed else "failed"
        stale = " (stale: a file was written after it)" if check.stale else ""
        say(f"last check: {check.command}: {result}{stale}")
    else:
        say("last check: none was run")
