"""A scripted stand-in for a model's server, in the three protocols that the real agents speak.

Reply N uses N thousand tokens of input, a tenth of them cached, and 50 N tokens of output.
"""

from __future__ import annotations

import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

Json = dict[str, object]
ERRORS = {
    "401": ("authentication_error", "Incorrect API key"),
    "429": ("rate_limit_error", "Slow down"),
    "500": ("api_error", "Something broke"),
}


class Action(NamedTuple):
    command: str
    new_file: str = ""  # a file to create, for a program that has a tool for that
    content: str = ""


class Model(ThreadingHTTPServer):
    """After `actions` it fails as `failure` says: a status, "error reply", "drop" or "hang"."""

    def __init__(self, address: str, tls: ssl.SSLContext | None = None) -> None:
        super().__init__((address, 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host = f"{address}:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.play([], "")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, actions: list[Action], failure: str) -> None:
        self.actions = actions
        self.failure = failure
        self.answered = 0
        self.heard = b""

    def handle_error(self, *_: object) -> None:
        """Agents that are ended hang up in the middle."""


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_GET(self) -> None:
        self.server.heard += self.path.encode()
        self.send(404, "text/plain", "")

    def do_POST(self) -> None:
        model = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        model.heard += body
        protocols = {
            "responses": self.as_responses,
            "completions": self.as_chat,
            "messages": self.as_messages,
        }
        speak = protocols.get(self.path.partition("?")[0].rpartition("/")[2])
        if not speak:
            self.send(404, "text/plain", "")
        elif model.answered < len(model.actions) or not model.failure:
            [action] = model.actions[model.answered :][:1] or [None]
            model.answered += 1
            speak(model.answered, action, body.decode())
        elif model.failure == "hang":
            self.rfile.read(1)
        elif model.failure == "error reply":
            choice = {"index": 0, "finish_reason": "error", "message": {"content": "I will"}}
            reply = {"choices": [choice], "usage": usage(0, "prompt", "completion")}
            self.send(200, "application/json", json.dumps(reply))
        elif model.failure in ERRORS:
            kind, words = ERRORS[model.failure]
            error = {"type": "error", "error": {"type": kind, "message": words}}
            self.send(int(model.failure), "application/json", json.dumps(error))

    def as_responses(self, number: int, action: Action | None, asked: str) -> None:
        item: Json = {"type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": "Done."}]
        if action:
            given = {"cmd": action.command, "yield_time_ms": 30000}
            item = {"type": "function_call", "name": "exec_command", "call_id": f"call_{number}"}
            item["arguments"] = json.dumps(given)
        whole = {"id": f"reply_{number}", "usage": usage(number, "input", "output")}
        self.stream(
            {"type": "response.created", "response": {"id": whole["id"]}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": whole},
        )

    def as_chat(self, number: int, action: Action | None, asked: str) -> None:
        command = action.command if action else "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        message = {"role": "assistant", "content": "Done.", "tool_calls": [call]}
        reply = {
            "id": f"reply_{number}",
            "model": "scripted",
            "object": "chat.completion",
            "choices": [{"index": 0, "finish_reason": "tool_calls", "message": message}],
            "usage": usage(number, "prompt", "completion"),
        }
        self.send(200, "application/json", json.dumps(reply))

    def as_messages(self, number: int, action: Action | None, asked: str) -> None:
        block: Json = {"type": "text", "text": ""}
        delta: Json = {"type": "text_delta", "text": "Done."}
        if action:
            name, given = "Bash", {"command": action.command}
            if action.new_file:
                [workspace, *_] = re.findall(r"/[\w/.-]+/workspace\b", asked)
                name = "Write"
                given = {"file_path": f"{workspace}/{action.new_file}", "content": action.content}
            block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
        so_far = {
            "input_tokens": 900 * number,
            "cache_read_input_tokens": 100 * number,
            "cache_creation_input_tokens": 0,
            "output_tokens": 1,
        }
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
        ending = {"stop_reason": "tool_use" if action else "end_turn"}
        self.stream(
            {"type": "message_start", "message": {**message, "model": "scripted", "usage": so_far}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 50 * number}},
            {"type": "message_stop"},
        )

    def stream(self, *events: Json) -> None:
        text = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
        self.send(200, "text/event-stream", text)

    def send(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        """Quiet."""


def usage(number: int, asked: str, given: str) -> Json:
    return {
        f"{asked}_tokens": 1000 * number,
        f"{asked}_tokens_details": {"cached_tokens": 100 * number},
        f"{given}_tokens": 50 * number,
        f"{given}_tokens_details": {"reasoning_tokens": 10 * number},
        "total_tokens": 1050 * number,
    }
