"""Reading what each agent program prints or saves into a Transcript."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from factorykit.run import costs
from factorykit.run.costs import Tokens
from factorykit.run.transcript import Transcript

# A line in a shape that we do not expect is passed over: it is still in the raw output.
ODD = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
MAX_SAVED_BYTES = 500_000_000
STOPS = ["final", "step_limit", "auth", "quota", "rate_limit", "failed"]
CLAUDE_STOPS = {"authentication_failed": "auth", "billing_error": "quota"}
CLAUDE_STOPS |= {"rate_limit": "rate_limit", "overloaded": "rate_limit"}
MINI_STOPS = {"Submitted": "final", "LimitsExceeded": "step_limit", "TimeExceeded": "timeout"}


def read_line(told: Transcript, line: bytes) -> None:
    """The programs' event names do not overlap, so a script that wraps one is understood too."""
    if line.lstrip().startswith(b"{"):
        with suppress(*ODD):
            event = json.loads(line.decode(errors="replace"), parse_constant=str)
            for read in (read_builtin, read_codex, read_claude):
                read(told, event["type"], event)


def read_builtin(told: Transcript, kind: str, event: Any) -> None:
    if kind == "step":
        told.begin_step()
        told.count(costs.tokens(**event.get("tokens") or {}))
        told.say(event.get("text"))
        for call in event.get("calls") or []:
            told.call(call.get("id"), call.get("name"), call.get("input"))
            told.answer(call.get("id"), call.get("result"), call.get("is_error"))
    elif kind == "end" and event["stop"] in STOPS:
        told.understood, told.stop = True, event["stop"]
        told.final_message = told.keep(str(event.get("final_message") or "")) or None
        if told.stop not in ("final", "step_limit"):
            told.error = told.keep(str(event.get("error") or "")) or told.final_message


def read_codex(told: Transcript, kind: str, event: Any) -> None:
    if kind == "thread.started":
        told.understood, told.session = True, str(event["thread_id"])
    elif kind in ("item.started", "item.completed"):
        read_codex_item(told, event["item"], kind == "item.completed")
    elif kind == "turn.completed":  # usage is cumulative
        told.understood, told.stop, told.error = True, "final", None
        told.tokens = codex_tokens(event["usage"])
    elif kind == "turn.failed":
        told.fail(event["error"]["message"])
    elif kind == "error" and told.session:  # only a warning: it may yet reconnect
        told.error = told.keep(str(event["message"]))


def read_codex_item(told: Transcript, item: Any, completed: bool) -> None:
    """Codex does not mark requests. One begins with whatever follows the answer to every call."""
    kind = item["type"]
    if kind in ("error", "todo_list"):
        return
    told.error = None
    if not told.steps or (told.steps[-1]["calls"] and not told.waiting):
        told.begin_step()
    if kind == "agent_message" and completed:
        told.say(item["text"])
        told.final_message = told.keep(item["text"])
    if kind in ("agent_message", "reasoning"):
        return
    if item["id"] not in told.waiting and (told.room > 0 or completed):
        outcome = ("id", "type", "status", "aggregated_output", "exit_code", "result", "error")
        told.call(item["id"], kind, {key: item[key] for key in item if key not in outcome})
    if completed:
        result = item.get("aggregated_output", item.get("result") or item.get("error") or "")
        told.answer(item["id"], text_of(result), item.get("status") in ("failed", "declined"))


def read_codex_session(told: Transcript, folders: Iterable[Path]) -> None:
    """A turn that failed or was cut short prints no usage, but its session file has it."""
    if not told.session.replace("-", "").isalnum():
        return
    pattern = f"**/rollout-*{told.session}.jsonl"
    for line in (line for top in folders for path in top.glob(pattern) for line in lines(path)):
        if b'"token_count"' in line or b'"turn_context"' in line:
            with suppress(*ODD):
                payload = json.loads(line)["payload"]
                if isinstance(payload.get("model"), str):
                    told.model = payload["model"]
                if told.stop != "final":
                    told.tokens = codex_tokens(payload["info"]["total_token_usage"]) or told.tokens


def codex_tokens(usage: Any) -> Tokens | None:
    return costs.tokens(
        input=usage.get("input_tokens"),
        cached=usage.get("cached_input_tokens"),
        cache_write=usage.get("cache_write_input_tokens"),
        output=usage.get("output_tokens"),
        reasoning=usage.get("reasoning_output_tokens"),
    )


def read_claude(told: Transcript, kind: str, event: Any) -> None:
    if kind == "system" and isinstance(event.get("model"), str):
        told.understood, told.model = True, event["model"]
    elif kind == "assistant" and event.get("error"):  # the program's words, not the model's
        told.fail(text_of(event.get("message", {}).get("content") or event["error"]))
        told.stop = CLAUDE_STOPS.get(event["error"], told.stop)
    elif kind == "assistant":
        read_claude_message(told, event["message"])
    elif kind == "user":
        for block in event["message"]["content"]:
            if block["type"] == "tool_result":
                result = text_of(block.get("content", ""))
                told.answer(block["tool_use_id"], result, block.get("is_error"))
    elif kind == "result" and "is_error" in event:
        read_claude_result(told, event)


def read_claude_message(told: Transcript, message: Any) -> None:
    """One reply comes as several events, each with the same id and usage."""
    told.stop = told.error = None  # any earlier failure was overcome
    name = message.get("id") or str(told.requests)
    if name not in told.messages:
        told.begin_step()
    usage = message.get("usage") or {}
    keys = ["input", "cache_read_input", "cache_creation_input", "output"]
    told.messages[name] = claude_tokens(*(usage.get(f"{key}_tokens") for key in keys))
    told.tokens = costs.total(told.messages.values())  # stands only if no result follows
    for block in message["content"]:
        if block["type"] == "tool_use":
            told.call(block["id"], block["name"], block["input"])
        told.say(block.get("text"))


def read_claude_result(told: Transcript, event: Any) -> None:
    told.understood, earlier = True, told.stop
    told.final_message = told.keep(text_of(event.get("result") or "")) or None
    if event.get("subtype") in ("error_max_turns", "error_max_budget_usd"):
        told.stop = "step_limit"
    elif event["is_error"]:
        told.fail(event.get("result") or event.get("errors") or event.get("subtype"))
        told.stop = earlier if earlier in CLAUDE_STOPS.values() else told.stop
    else:
        told.stop, told.error = "final", None
    told.own_cost = positive(event.get("total_cost_usd"))
    keys = ["input", "cacheReadInput", "cacheCreationInput", "output"]
    for model, usage in (event.get("modelUsage") or {}).items():
        if used := claude_tokens(*(usage.get(f"{key}Tokens") for key in keys)):
            told.by_model[model] = used
    told.tokens = costs.total(told.by_model.values()) or told.tokens


def claude_tokens(fresh: Any, read: Any, created: Any, output: Any) -> Tokens | None:
    """Claude Code counts what was read from and written to the cache apart from input."""
    whole = None if fresh is None else fresh + (read or 0) + (created or 0)
    return costs.tokens(input=whole, cached=read, cache_write=created, output=output)


def read_mini(earlier: Transcript, trajectory: Path) -> Transcript:
    """mini-swe-agent rewrites one file after each step. Caught halfway, `earlier` stands."""
    with suppress(*ODD):
        saved = json.loads(b"".join(lines(trajectory)), parse_constant=str)
        told = Transcript(earlier.credentials, understood=True)
        for message in saved["messages"]:
            with suppress(*ODD):
                read_mini_message(told, message, message.get("extra") or {})
        told.own_cost = positive(saved["info"].get("model_stats", {}).get("instance_cost"))
        return told
    return earlier


def read_mini_message(told: Transcript, message: Any, extra: Any) -> None:
    # A reply that could not be parsed is kept under the role "user", and was paid for too.
    reply = extra.get("response") or (message if message.get("object") == "response" else None)
    if reply or message.get("role") == "assistant":
        reply = reply if isinstance(reply, dict) else {}
        told.begin_step()
        told.count(openai_tokens(reply.get("usage") or {}))
        told.model = reply.get("model") if isinstance(reply.get("model"), str) else told.model
        said = text_of((reply.get("choices") or [{}])[0].get("message", message).get("content"))
        told.say(said)
        told.final_message = told.keep(said) or told.final_message
        for action in extra.get("actions", []):
            call_id = action.get("tool_call_id") or f"call-{told.tool_calls + 1}"
            told.call(call_id, "bash", {"command": action.get("command")})
    elif "returncode" in extra:
        call_id = message.get("tool_call_id") or next(iter(told.waiting))
        # The call with which it finishes is saved as not executed, which is no error.
        ran = extra.get("exception_info") != "action was not executed"
        result = extra.get("raw_output") or extra.get("exception_info") or ""
        told.answer(call_id, result if ran else None, ran and extra["returncode"] != 0)
    elif message.get("role") == "exit":
        told.stop = MINI_STOPS.get(extra["exit_status"])
        told.final_message = told.keep(text_of(extra.get("submission"))) or told.final_message
        if not told.stop:
            told.fail(f"{extra['exit_status']}: {message.get('content')}")


def openai_tokens(usage: Any) -> Tokens | None:
    asked, given = ("prompt", "completion") if "prompt_tokens" in usage else ("input", "output")
    details = usage.get(f"{asked}_tokens_details") or {}
    return costs.tokens(
        input=usage.get(f"{asked}_tokens"),
        cached=details.get("cached_tokens"),
        cache_write=usage.get("cache_creation_input_tokens"),
        output=usage.get(f"{given}_tokens"),
        reasoning=(usage.get(f"{given}_tokens_details") or {}).get("reasoning_tokens"),
    )


def text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, dict):
        return str(content.get("text") or json.dumps(content))
    return "" if content is None else str(content)


def positive(cost: Any) -> float | None:
    """A program that does not know a model's price reports zero."""
    return cost if type(cost) in (int, float) and 0 < cost < float("inf") else None


def lines(path: Path) -> Iterator[bytes]:
    """The agent could write here, so a link, a pipe or a huge file is not opened."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < MAX_SAVED_BYTES:
            with path.open("rb") as file:
                yield from file
