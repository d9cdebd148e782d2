"""Each program's way of counting, and what its failures mean."""

import io
import json
import os
from unittest import mock

from factorykit.run import agents, costs, dialects, output
from factorykit.run.credentials import Credentials
from factorykit.run.transcript import MAX_TEXT, Transcript, failure_in
from tests.helpers import TaskSetCase, write

KEY = 'key/with+odd"letters'
USAGE = {"input_tokens": 1, "cache_read_input_tokens": 2, "output_tokens": 3}


def totals(told):
    return told.tokens and [told.tokens[kind] for kind in costs.KINDS]


def item(state, name, kind, **more):
    return {"type": f"item.{state}", "item": {"id": name, "type": kind, **more}}


class Case(TaskSetCase):
    def setUp(self):
        super().setUp()
        clean = {"HOME": str(self.tmp), "USERPROFILE": str(self.tmp), "A_KEY": KEY}
        patch = mock.patch.dict(os.environ, clean, clear=True)
        patch.start()
        self.addCleanup(patch.stop)

    def read(self, *events):
        told = Transcript()
        for event in events:
            dialects.read_line(told, json.dumps(event).encode())
        return told


class Codex(Case):
    WORK = [
        {"type": "thread.started", "thread_id": "t-1"},
        item("completed", "0", "error", message="only a warning"),
        item("completed", "1", "agent_message", text="Looking."),
        item("started", "2", "command_execution", command="ls"),
        item("completed", "2", "command_execution", aggregated_output="HTTP 429", status="failed"),
        {"type": "error", "message": "Reconnecting... 429 Too Many Requests"},
        item("completed", "3", "agent_message", text="Added a rate limit."),
    ]

    def completed(self, size):
        usage = {"input_tokens": 10 * size, "cached_input_tokens": 4 * size}
        usage |= {"output_tokens": 2 * size, "reasoning_output_tokens": size}
        return {"type": "turn.completed", "usage": usage}

    def test_usage_is_cumulative_and_warnings_are_no_failure(self):
        told = self.read(*self.WORK, self.completed(1), self.completed(3))
        self.assertEqual((totals(told), told.stop, told.error), ([30, 12, 6, 3], "final", None))
        call = {"id": "2", "name": "command_execution", "input": {"command": "ls"}}
        call |= {"result": "HTTP 429", "is_error": True}
        steps = [{"request": 1, "text": "Looking.", "calls": [call]}]
        steps += [{"request": 2, "text": "Added a rate limit.", "calls": []}]
        self.assertEqual(told.steps, steps)

    def test_printed_zeros_are_unknown(self):
        told = self.read(*self.WORK, self.completed(0))
        self.assertIsNone(told.tokens)
        self.assertEqual(told.cost({"m": {"input": 1, "output": 1}}, "m"), (None, None))

    def test_a_failed_turn_takes_its_usage_from_its_own_session(self):
        def session(*sizes):
            infos = [{"total_token_usage": self.completed(size)["usage"]} for size in sizes]
            payloads = [{"type": "token_count", "info": info} for info in [*infos, None]]
            return "\n".join(json.dumps({"payload": payload}) for payload in payloads)

        write(self.tmp, {"a/rollout-x-t-1.jsonl": session(1, 2), "rollout-y-t-2.jsonl": session(9)})
        told = self.read(
            *self.WORK, {"type": "turn.failed", "error": {"message": "Quota exceeded"}}
        )
        dialects.read_codex_session(told, [self.tmp])
        self.assertEqual((totals(told), told.stop), ([20, 8, 4, 2], "quota"))


class Claude(Case):
    WORK = [
        {"type": "assistant", "message": {"id": "a", "usage": USAGE, "content": [block]}}
        for block in (
            {"type": "text", "text": "Reading."},
            {"type": "tool_use", "id": "u", "name": "Read", "input": {}},
        )
    ]
    RESULT = {"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": 0.5}

    def test_the_cache_is_added_to_input_and_delegated_work_counts(self):
        usage = {"inputTokens": 100, "outputTokens": 10}
        usage |= {"cacheReadInputTokens": 1000, "cacheCreationInputTokens": 200}
        block = {"type": "tool_result", "tool_use_id": "u", "content": [{"text": "x = 1"}]}
        answer = {"type": "user", "message": {"content": [block]}}
        result = self.RESULT | {"usage": USAGE, "modelUsage": {"big": usage, "small": usage}}
        told = self.read(*self.WORK, answer, result)
        self.assertEqual((totals(told), told.stop), ([2600, 2000, 20, None], "final"))
        self.assertEqual([step["calls"][0]["result"] for step in told.steps], ["x = 1"])
        prices = {"big": {"input": 10, "cached": 1, "cache_write": 20, "output": 100}}
        self.assertEqual(told.cost(prices, "big"), (0.5, "agent"))
        prices["small"] = {"input": 0, "output": 0}
        self.assertEqual(told.cost(prices, "big"), (0.007, "prices"))

    def test_cut_short_it_counts_each_message_once(self):
        self.assertEqual(totals(self.read(*self.WORK)), [3, 2, 3, None])

    def test_is_error_decides_and_not_the_subtype(self):
        failed = self.RESULT | {"is_error": True, "result": "No."}
        for error, stop in dialects.CLAUDE_STOPS.items():
            event = {"type": "assistant", "error": error, "message": {"content": []}}
            self.assertEqual(self.read(event, failed).stop, stop)
            self.assertEqual(self.read(event, *self.WORK, self.RESULT).stop, "final")
        self.assertEqual(self.read(failed).stop, "failed")
        self.assertEqual(self.read(failed | {"subtype": "error_max_turns"}).stop, "step_limit")


class Mini(Case):
    def trajectory(self, status, content=""):
        usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 10}}
        reply = {"usage": usage | {"completion_tokens": 5}, "choices": [{"message": {}}]}
        actions = [{"command": "ls", "tool_call_id": "c"}]
        messages = [
            {"role": "user", "extra": {"response": reply}},
            {"role": "assistant", "extra": {"response": reply, "actions": actions}},
            {"role": "tool", "tool_call_id": "c", "extra": {"raw_output": "a", "returncode": 0}},
            {"role": "exit", "content": content, "extra": {"exit_status": status}},
        ]
        saved = {"info": {"model_stats": {"instance_cost": 0.0}}, "messages": messages}
        return write(self.tmp, {"saved.json": json.dumps(saved)}) / "saved.json"

    def test_requests_of_every_role_are_added_up(self):
        told = dialects.read_mini(Transcript(), path := self.trajectory("Submitted"))
        self.assertEqual((totals(told), told.own_cost), ([200, 20, 10, None], None))
        self.assertEqual((told.requests, told.steps[1]["calls"][0]["result"]), (2, "a"))
        path.write_text(path.read_text()[:50])
        self.assertIs(dialects.read_mini(told, path), told)

    def test_stops(self):
        for given, stop in {
            ("LimitsExceeded",): "step_limit",
            ("AuthenticationError",): "auth",
            ("RateLimitError",): "rate_limit",
            ("RateLimitError", "You exceeded your current quota"): "quota",
            ("ContextWindowExceededError", "429000 tokens is too long"): "failed",
        }.items():
            self.assertEqual(dialects.read_mini(Transcript(), self.trajectory(*given)).stop, stop)


class Anything(Case):
    def test_a_sum_with_an_unknown_part_is_unknown(self):
        known = {"type": "step", "tokens": {"input": 5, "cached": 1, "output": 1}}
        partly = {"type": "step", "tokens": {"input": 5, "output": 1}}
        self.assertEqual(totals(self.read(known, partly)), [10, None, 2, None])
        self.assertIsNone(self.read(known, {"type": "step"}, known).tokens)

    def test_odd_lines_are_passed_over(self):
        kinds = ["end", "item.completed", "turn.failed", "assistant", "user", "result", None, []]
        told = self.read(*({"type": kind, "item": 1, "message": "x"} for kind in kinds), {}, [1])
        self.assertEqual((told.understood, told.stop, told.steps), (False, None, []))

    def test_a_mention_is_no_failure(self):
        for words in ("line 429", "401 tests", "add a rate limit", "quota.py", "port 4290"):
            self.assertIsNone(failure_in(words), words)

    def test_a_credential_is_found_across_reads_and_before_a_cut(self):
        class Trickle(io.BytesIO):
            def read(self, size):
                return super().read(3)

        for limit in (1000, 10):
            with mock.patch.object(output, "LINE_BYTES", limit):
                text = f"{'a' * 40} {KEY} {json.dumps(KEY)}"
                output.Output(self.tmp / "out", Credentials()).drain(Trickle(text.encode()))
            expected = f'{"a" * 40} [redacted:A_KEY] "[redacted:A_KEY+]"'
            self.assertEqual((self.tmp / "out").read_text(), expected)
        long = "a" * (MAX_TEXT // 2 - 8) + KEY + "a" * MAX_TEXT
        self.assertNotIn(KEY[:8], Transcript().keep(long))

    def test_what_counts_as_a_credential(self):
        os.environ |= {"PROXY": "http://me:in-a-url-1@host", "ODD": "by-key-env-1", "B_KEY": "none"}
        os.environ |= {"GIT_AUTHOR_NAME": "Some Author", "SSH_AUTH_SOCK": str(self.tmp)}
        command = "builtin --key-env ODD --api-key in-a-flag-1 --max-tokens 100000000"
        scrub = Credentials(agents.parse(command, self.tmp, [], None, None)).scrub
        for secret in ("in-a-url-1", "by-key-env-1", "in-a-flag-1"):
            self.assertIn("[redacted:", scrub(secret))
        for plain in ("none", "Some Author", str(self.tmp), "100000000"):
            self.assertEqual(scrub(plain), plain)
