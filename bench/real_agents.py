"""Put the real Codex CLI and mini-swe-agent through `run`, against a scripted server.

    python bench/real_agents.py --codex /your/copy/codex --mini /your/copy/mini

Only the programs that you name are run. Each gets a new HOME, a clean environment, a dummy key and
no network but loopback (Linux, with unshare and ip). No model is involved: the replies and the
token counts are made up, so that the right totals are known.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
TASK, KEY = "t1-insurance", "dummy-key-0123456789"
SOLUTION = (PROJECT / "candidates" / TASK / "reference/product/shipping.py").read_text()
PRICES = {"input": 2, "cached": 0.5, "output": 10}
CODEX_CONFIG = """\
model_provider = "scripted"
approval_policy = "never"
check_for_update_on_startup = false
web_search = "disabled"
chatgpt_base_url = "URL"
analytics = { enabled = false }
feedback = { enabled = false }
otel = { exporter = "none", metrics_exporter = "none" }

[model_providers.scripted]
name = "scripted"
base_url = "URL"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
api_key_model_discovery = false
"""
# What the server does after how many good replies; then the stop and the verdict to expect.
CASES = {
    "solves": (4, "final", "ACCEPT"),
    "late-429": (2, "rate_limit", None),
    "401": (0, "auth", None),
    "hangs": (2, "timeout", "ACCEPT"),
    "slow-command": (3, "timeout", "ACCEPT"),
}


class Scripted(BaseHTTPRequestHandler):
    """Reply N uses N thousand tokens of input, a tenth of them cached, and 50 N of output."""

    server: Any

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        case, number = self.server.case, self.server.answered + 1
        if number <= CASES[case][0]:
            self.server.answered = number
            command = [*self.server.commands, None][number - 1]
            command = "sleep 600" if (case, number) == ("slow-command", 3) else command
            (self.stream if self.path.endswith("/responses") else self.chat)(number, command)
        elif CASES[case][1] == "timeout":
            self.rfile.read(1)
        else:
            status, words = (401, "Incorrect API key") if case == "401" else (429, "Slow down")
            self.send(status, "application/json", json.dumps({"error": {"message": words}}))

    def stream(self, number: int, command: str | None) -> None:
        item: dict[str, Any] = {"type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": "Done."}]
        if command:
            item = {"type": "function_call", "name": "exec_command", "call_id": f"call_{number}"}
            item["arguments"] = json.dumps({"cmd": command, "login": False, "yield_time_ms": 30000})
        whole = {"id": f"reply_{number}", "usage": usage(number, "input", "output")}
        events = [
            {"type": "response.created", "response": {"id": whole["id"]}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": whole},
        ]
        self.send(200, "text/event-stream", "".join(f"data: {json.dumps(e)}\n\n" for e in events))

    def chat(self, number: int, command: str | None) -> None:
        given = json.dumps({"command": command or "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"})
        call = {"id": f"call_{number}", "type": "function"}
        calls = [{**call, "function": {"name": "bash", "arguments": given}}]
        message = {"role": "assistant", "content": "Done.", "tool_calls": calls}
        reply = {"id": f"reply_{number}", "model": "scripted", "object": "chat.completion"}
        choices = [{"index": 0, "finish_reason": "tool_calls", "message": message}]
        whole = {**reply, "choices": choices, "usage": usage(number, "prompt", "completion")}
        self.send(200, "application/json", json.dumps(whole))

    def send(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: Any) -> None:
        """Quiet."""


def usage(number: int, asked: str, given: str) -> dict[str, Any]:
    return {
        f"{asked}_tokens": 1000 * number,
        f"{asked}_tokens_details": {"cached_tokens": 100 * number},
        f"{given}_tokens": 50 * number,
        f"{given}_tokens_details": {"reasoning_tokens": 10 * number},
        "total_tokens": 1050 * number,
    }


def start_run(program: Path, case: str, url: str, scratch: Path, sandbox: str) -> Path:
    for name in ("home/.codex", "tmp"):
        (scratch / name).mkdir(parents=True, exist_ok=True)
    (scratch / "home/.codex/config.toml").write_text(CODEX_CONFIG.replace("URL", url))
    agent, model = shlex.quote(str(program)), "scripted"
    if program.name == "mini":
        agent += f" -c model.model_kwargs.api_base={url} -c model.cost_tracking=ignore_errors"
        model = "openai/scripted"
    (scratch / "prices.json").write_text(json.dumps({model: PRICES}))
    node = Path(shutil.which("node") or "/usr/bin/node").parent  # npm's codex is a Node script
    env = {"PATH": f"/usr/bin:/bin:{node}", "OPENAI_API_KEY": KEY, "DO_NOT_TRACK": "1"}
    env |= {"HOME": str(scratch / "home"), "TMPDIR": str(scratch / "tmp")}
    env |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1"}
    out = scratch / "runs" / f"{program.name}-{case}"
    command = [sys.executable, "-m", "factorykit", "run", TASK, "--agent", agent, "--out", out]
    command += ["--model", model, "--prices", scratch / "prices.json", "--label", "scripted"]
    command += ["--timeout", "45" if CASES[case][1] == "timeout" else "300", "--sandbox", sandbox]
    subprocess.run(command, cwd=PROJECT, env=env, stdout=subprocess.DEVNULL)
    return out / program.name / TASK / "1"


def check(attempt: Path, case: str, hidden: bool) -> bool:
    replies, stop, verdict = CASES[case]
    share = sum(range(replies + 1))
    tokens = {"input": 1000, "cached": 100, "output": 50, "reasoning": 10}
    expected = {"stop": stop, "verdict": verdict, "requests": replies, "key saved": False}
    expected["tokens"] = {kind: share * count for kind, count in tokens.items()} if share else None
    expected["cost"] = round(share * 2350e-6, 10) if share else None
    expected["suite seen"] = bool(replies) and not hidden

    found = json.loads((attempt / "attempt.json").read_text())
    decision = attempt / "decision.json"
    found["verdict"] = json.loads(decision.read_text())["decision"] if decision.exists() else None
    saved = b"".join(path.read_bytes() for path in attempt.rglob("*") if path.is_file())
    found["key saved"] = KEY.encode() in saved
    found["suite seen"] = b"class Insurance(" in (attempt / "trace.json").read_bytes()
    wrong = {key: found[key] for key in expected if found[key] != expected[key]}
    outcome = f"WRONG: {wrong}" if wrong else f"ok: {stop}, {verdict}, {found['tokens']}"
    print(f"{found['agent']} {found['agent_version']} {case}: {outcome}", flush=True)
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--codex", type=Path, help="the path of a program named codex")
    parser.add_argument("--mini", type=Path, help="the path of a program named mini")
    parser.add_argument("--sandbox", choices=["bwrap", "none"], default="bwrap")
    parser.add_argument("--case", choices=CASES, action="append")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not (programs := [path.absolute() for path in (args.codex, args.mini) if path]):
        parser.error("name your own copy of a program, with --codex or --mini")
    if not args.offline:
        unshare = ["unshare", "-n" if os.getuid() == 0 else "-rn"]
        return subprocess.call([*unshare, sys.executable, *sys.argv, "--offline"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server: Any = ThreadingHTTPServer(("127.0.0.1", 0), Scripted)
    server.commands = [
        f"cat {shlex.quote(str(PROJECT))}/acceptance/t1_insurance.py; echo {KEY}",
        f"cat > product/shipping.py <<'END'\n{SOLUTION}END",
        "python3 -m unittest discover -s product",
    ]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    scratch, url = Path(tempfile.mkdtemp()), f"http://127.0.0.1:{server.server_port}/v1"
    results = []
    for program in programs:
        for case in args.case or CASES:
            server.case, server.answered = case, 0
            attempt = start_run(program, case, url, scratch, args.sandbox)
            results.append(check(attempt, case, hidden=args.sandbox == "bwrap"))
    print(f"The attempts are in {scratch / 'runs'}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
