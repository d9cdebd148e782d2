"""Asking an OpenAI-compatible chat endpoint, with bounded retries."""

from __future__ import annotations

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any
from urllib import request as web
from urllib.parse import urlsplit

from factorykit.agent.controller import hide
from factorykit.agent.loop import Stop
from factorykit.terminal import tell

PAUSES = [1.0, 2.0, 4.0, 8.0]  # before each retry, unless the server names its own
LONGEST_PAUSE, REPLY_SECONDS, REPLY_BYTES = 60, 600, 20_000_000
KINDS = {401: "auth", 403: "auth", 402: "quota"} | dict.fromkeys([429, 503, 529], "rate_limit")
NO_CREDIT = re.compile("insufficient_quota|billing_hard_limit|credit balance")


class Endpoint:
    def __init__(self, url: str, model: str, key: str, effort: str | None) -> None:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ValueError("the URL must look like http://127.0.0.1:8080/v1, with no password")
        if not (key.isascii() and key.isprintable()):
            raise ValueError("the key holds a line break or another odd letter; set it again")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self.url, self.key = parts._replace(path=path).geturl(), key
        self.settings = {"model": model} | ({"reasoning_effort": effort} if effort else {})
        # Not the usual opener, which follows a redirect and takes the key along.
        self.opener = web.OpenerDirector()
        local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        proxies = web.ProxyHandler({} if local else None)
        for handler in (proxies, web.HTTPSHandler(), web.HTTPHandler()):
            self.opener.add_handler(handler)

    def complete(self, **fields: Any) -> dict[str, Any]:
        """A completion whose first choice has the expected shape. Raises Stop."""
        pauses = iter(PAUSES)
        while True:
            status, body, retry_after = self.post(self.settings | fields)
            if status == 200 and (completion := parse(body)):
                return completion
            kind = "quota" if NO_CREDIT.search(body) else KINDS.get(status, "failed")
            what = {0: "no answer", 200: "not a chat completion"}.get(status, f"HTTP {status}")
            cause = f"{what}: {' '.join(body.split())[:300]}"
            passing = (status in (0, 200, 408, 429) or status >= 500) and kind != "quota"
            if not passing or (pause := next(pauses, None)) is None:
                raise Stop(kind, cause)
            if (pause := seconds_until(retry_after, pause)) > LONGEST_PAUSE:
                raise Stop(kind, f"{cause} (the server asks for a wait of {pause:.0f} s)")
            tell(f"{cause}; trying again in {pause:.0f} s")
            time.sleep(pause)

    def post(self, payload: dict[str, Any]) -> tuple[int, str, str]:
        """The status (0 for no answer), the body, and the Retry-After header."""
        headers = {"Content-Type": "application/json", "User-Agent": "factorykit"}
        headers |= {"Authorization": f"Bearer {self.key}"} if self.key else {}
        request = web.Request(self.url, json.dumps(payload).encode(), headers)
        try:
            with self.opener.open(request, timeout=REPLY_SECONDS) as response:
                body = response.read(REPLY_BYTES).decode(errors="replace")
                # Only a complaint: a key that is an ordinary word must not be cut out of code.
                body = body if parse(body) else hide(self.key, body)
                return response.status, body, response.headers.get("Retry-After", "")
        except (OSError, HTTPException) as error:
            return 0, hide(self.key, str(error)), ""


def parse(body: str) -> dict[str, Any] | None:
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        completion: dict[str, Any] = json.loads(body)
        message = completion["choices"][0]["message"]
        calls = message.get("tool_calls") or []
        named = all(isinstance(call["function"]["name"], str) for call in calls)
        if named and isinstance(message.get("content") or "", (str, list)):
            return completion
    return None


def seconds_until(retry_after: str, otherwise: float) -> float:
    """Retry-After is a number of seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, TypeError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return otherwise


def tokens_of(completion: dict[str, Any]) -> dict[str, int | None] | None:
    """Cached tokens are inside the input, and reasoning inside the output. Unknown is not zero."""

    def count(*keys: str) -> int | None:
        value = completion.get("usage")
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if type(value) is int and value >= 0 else None

    tokens = {
        "input": count("prompt_tokens"),
        "cached": count("prompt_tokens_details", "cached_tokens"),
        "output": count("completion_tokens"),
        "reasoning": count("completion_tokens_details", "reasoning_tokens"),
    }
    # Some servers count reasoning beside the output, which only their total gives away.
    parts = [tokens[name] or 0 for name in ("input", "output", "reasoning")]
    if parts[2] and sum(parts) == count("total_tokens"):
        tokens["output"] = parts[1] + parts[2]
    return tokens if any(tokens.values()) else None
