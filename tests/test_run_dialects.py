"""Each program's way of counting, and what its failures mean."""

import json
import os
import unittest
from pathlib import Path
from unittest import mock

from factorykit.experiments import agents
from factorykit.experiments.credentials import Credentials
from factorykit.experiments.dialects import claude, codex, events, mini
from factorykit.runs import drafts, failures, tokens

USAGE = {"input_tokens": 1, "cache_read_input_tokens": 2, "output_tokens": 3}


def totals(told):
    return told.used and list(tokens.recorded(told.used).values())


def item(state, name, kind, **more):
    return {"type": f"item.{state}", "item": {"id": name, "type": kind, **more}}


class Case(unittest.TestCase):
    is_shell = True

    def read(self, *lines):
        """An event that is text stands for a plain line."""
        lines = [line if isinstance(line, str) else json.dumps(line) for line in lines]
        return events.read("\n".join(lines).encode(), self.is_shell)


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

    def test_a_failed_request_is_the_providers_fault_unless_the_agent_caused_it(self):
        for words, stop in {
            "We are currently experiencing high demand": "outage",
            "unexpected status 502 Bad Gateway": "outage",
            "stream disconnected before completion: stream closed": "outage",
            "in words that nobody has seen yet": "outage",
            "Codex ran out of room in the model's context window": "failed",
            "stream disconnected before completion: reason: max_output_tokens": "failed",
            '{"error": {"type": "invalid_request_error", "message": "bad string"}}': "failed",
        }.items():
            failed = {"type": "turn.failed", "error": {"message": words}}
            self.assertEqual(self.read(*self.WORK, failed).stop, stop, words)
        self.assertEqual(self.read(*self.WORK[:-1]).stop, "rate_limit")

    def test_its_sandbox_is_broken_only_if_no_command_ran(self):
        def blocked(command):
            output = {"aggregated_output": "bwrap: No permissions\n", "status": "failed"}
            return item("completed", "9", "command_execution", command=command, **output)

        start, end = self.WORK[0], self.completed(1)
        self.assertTrue(self.read(start, blocked("ls"), end).handicap)
        self.assertFalse(self.read(*self.WORK, blocked("ls"), end).handicap)
        self.assertFalse(self.read(start, blocked("echo bwrap: No"), end).handicap)

    def test_printed_zeros_are_unknown(self):
        told = self.read(*self.WORK, self.completed(0))
        self.assertIsNone(told.used)
        self.assertEqual(told.cost({"m": {"input": 1, "output": 1}}, "m"), (None, None))

    def test_a_failed_turn_takes_its_usage_from_its_session(self):
        infos = [{"total_token_usage": self.completed(size)["usage"]} for size in (1, 2)]
        lines = [{"payload": {"type": "token_count", "info": info}} for info in [*infos, None]]
        told = self.read(
            *self.WORK, {"type": "turn.failed", "error": {"message": "Quota exceeded"}}
        )
        codex.read_session(told, "\n".join(map(json.dumps, lines)).encode())
        self.assertEqual((totals(told), told.stop), ([20, 8, 4, 2], "quota"))


class Claude(Case):
    is_shell = False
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

    def test_cut_short_it_counts_each_message_once_and_its_output_is_unknown(self):
        self.assertEqual(totals(self.read(*self.WORK)), [3, 2, None, None])

    def test_retries_count_until_the_model_answers(self):
        retry = {"type": "system", "subtype": "api_retry", "error": "unknown", "error_status": None}
        self.assertEqual(self.read(*self.WORK, retry).stop, "outage")
        self.assertEqual(self.read(retry, *self.WORK).stop, None)

    def test_the_reason_says_whose_fault_an_api_error_was(self):
        for kind, words, reason, stop in [
            ("server_error", "API Error: Connection dropped", "api_error", "outage"),
            ("unknown", "You have reached your specified API usage limits", "api_error", "quota"),
            ("invalid_request", "API Error: 400 Workspace is frozen", "api_error", "outage"),
            ("invalid_request", "Prompt is too long", "prompt_too_long", "failed"),
            ("invalid_request", "This appears to violate our Usage Policy", "api_error", "failed"),
        ]:
            error = {"type": "assistant", "error": kind, "message": {"content": words}}
            result = self.RESULT | {"is_error": True, "result": words, "terminal_reason": reason}
            self.assertEqual(self.read(*self.WORK, error, result).stop, stop, words)
        quoted = self.RESULT | {"result": "API Error: 500 Internal server error"}
        self.assertEqual(self.read(*self.WORK, quoted).stop, "final")

    def test_only_a_denied_edit_of_an_ordinary_file_is_a_handicap(self):
        start = {"type": "system", "subtype": "init", "model": "m", "cwd": "/w"}
        for tool, path, is_handicap in [
            ("Write", "/w/new.py", True),
            ("Write", "/w/.git/config", False),
            ("Edit", "/w/../x", False),
            ("Edit", "/etc/x", False),
            ("WebFetch", None, False),
        ]:
            denials = [{"tool_name": tool, "tool_input": {"file_path": path}}]
            told = self.read(start, self.RESULT | {"permission_denials": denials})
            self.assertEqual((told.denied_tools, bool(told.handicap)), ([tool], is_handicap))

    def test_a_tool_that_is_not_offered_is_denied_and_a_handicap_once_asked_for(self):
        start = {"type": "system", "subtype": "init", "model": "m", "cwd": "/w"}
        call = {"type": "tool_use", "id": "1", "name": "Write", "input": {"file_path": "/w/new.py"}}
        write = {"type": "assistant", "message": {"id": "m1", "content": [call]}}
        for tools, work, expected in [
            (["Bash", "Edit", "Read", "Write"], [write], ([], False)),
            (["Bash", "Edit", "Read"], [], (["Write"], False)),
            (["Bash", "Edit", "Read"], [write], (["Write"], True)),
        ]:
            told = self.read(start | {"tools": tools}, *work, self.RESULT)
            self.assertEqual((told.denied_tools, bool(told.handicap)), expected)

    def test_is_error_decides_and_not_the_subtype(self):
        failed = self.RESULT | {"is_error": True, "result": "No."}
        for error, stop in claude.ERRORS.items():
            event = {"type": "assistant", "error": error, "message": {"content": []}}
            self.assertEqual(self.read(event, failed).stop, stop)
            self.assertEqual(self.read(event, *self.WORK, self.RESULT).stop, "final")
        self.assertEqual(self.read(failed).stop, "failed")
        self.assertEqual(self.read(failed | {"subtype": "error_max_turns"}).stop, "step_limit")


class Mini(Case):
    def trajectory(self, status, content="", cost=0.0, finish="stop"):
        usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 10}}
        reply = {"usage": usage | {"completion_tokens": 5}, "choices": [{"message": {}}]}
        reply["choices"][0]["provider_specific_fields"] = {"native_finish_reason": finish}
        actions = [{"command": "ls", "tool_call_id": "c"}]
        messages = [
            {"role": "user", "extra": {"response": reply}},
            {"role": "assistant", "extra": {"response": reply, "actions": actions}},
            {"role": "tool", "tool_call_id": "c", "extra": {"raw_output": "a", "returncode": 0}},
            {"role": "exit", "content": content, "extra": {"exit_status": status}},
        ]
        saved = {"info": {"model_stats": {"instance_cost": cost}}, "messages": messages}
        return json.dumps(saved).encode()

    def test_requests_of_every_role_are_added_up(self):
        told = mini.read(self.trajectory("Submitted"), "")
        self.assertEqual((totals(told), told.own_cost), ([200, 20, 10, None], None))
        self.assertEqual((len(told.steps), told.steps[1]["calls"][0]["result"]), (2, "a"))

    def test_stops(self):
        for given, stop in {
            ("LimitsExceeded",): "step_limit",
            ("AuthenticationError",): "auth",
            ("RateLimitError",): "rate_limit",
            ("RateLimitError", "You exceeded your current quota"): "quota",
            ("ContextWindowExceededError", "429000 tokens is too long"): "failed",
            ("InternalServerError", "Connection error."): "outage",
            ("Timeout",): "outage",
            ("BadRequestError", "no such field"): "failed",
            ("BadRequestError", "Your credit balance is too low"): "quota",
            ("UnicodeError", "429 Too Many Requests"): "failed",
            ("RepeatedFormatError",): "failed",
            ("RepeatedFormatError", "", 0, "error"): "outage",
            ("Submitted", "", 0, "error"): "final",
            ("LimitsExceeded", "", 3.01): "cost_limit",
        }.items():
            self.assertEqual(mini.read(self.trajectory(*given), "").stop, stop)

    def test_retries_count_unless_it_came_to_an_end(self):
        retry = "Retrying query in 4 seconds as it raised BadGatewayError: Oops.\n"
        self.assertEqual(mini.read(b"", retry).stop, "outage")
        self.assertEqual(mini.read(self.trajectory("Submitted"), retry).stop, "final")


class Anything(Case):
    def test_a_shell_commands_failure_counts_only_within_a_stream(self):
        failed = {"type": "turn.failed", "error": {"message": "status 502"}}
        result = {"type": "result", "is_error": True, "terminal_reason": "api_error"}
        end, step = {"type": "end", "stop": "outage"}, {"type": "step"}
        thread, done = Codex.WORK[0], {"type": "turn.completed", "usage": {}}
        for lines, stop in [
            (["Starting.", thread, failed, "Bye."], "outage"),
            ([{"type": "system", "subtype": "init", "model": "m"}, result], "outage"),
            ([step, "a log line", end], "outage"),
            ([end], "outage"),
            ([failed], None),
            ([result], None),
            ([{"type": "system", "subtype": "api_retry"}], None),
            (["Running tests.", end], None),
            ([step, failed], None),
            ([thread, done, failed], "final"),
        ]:
            self.assertEqual(self.read(*lines).stop, stop, lines)

    def test_a_sum_with_an_unknown_part_is_unknown(self):
        known = {"type": "step", "tokens": {"input": 5, "cached": 1, "output": 1}}
        partly = {"type": "step", "tokens": {"input": 5, "output": 1}}
        self.assertEqual(totals(self.read(known, partly)), [10, None, 2, None])
        self.assertIsNone(self.read(known, {"type": "step"}, known).used)

    def test_odd_lines_are_passed_over(self):
        kinds = ["end", "item.completed", "turn.failed", "assistant", "user", "result", None, []]
        told = self.read(*({"type": kind, "item": 1, "message": "x"} for kind in kinds), {}, [1])
        self.assertEqual((told.understood, told.stop, told.steps), (False, None, []))

    def test_a_mention_is_no_failure(self):
        for words in ("line 429", "401 tests", "add a rate limit", "quota.py", "port 4290"):
            self.assertIsNone(failures.named_in(words), words)

    def test_a_limit_that_passes_is_no_spent_quota(self):
        for words, stop in {
            "Please retry in 1.2s.": "rate_limit",
            '"quotaId": "RequestsPerMinutePerModel"': "rate_limit",
            '"quotaId": "RequestsPerDayPerModel", "retryDelay": "9s"': "quota",
            "Please retry in 812.5ms.": "rate_limit",
            "Metric: requests_per_day. Please retry in 9s.": "quota",
            "Please check your plan.": "quota",
        }.items():
            self.assertEqual(
                failures.of_request(f"You exceeded your current quota. {words}", 429), stop
            )

    def test_other_providers_and_clients_words(self):
        for words, stop in {
            "ThrottlingException: Too many tokens, please wait before trying again.": "rate_limit",
            "API key not valid. Please pass a valid API key.": "auth",
            "curl: (7) Failed to connect to 127.0.0.1 port 1 after 0 ms": "outage",
            "curl: (56) CONNECT tunnel failed, response 403": "outage",
        }.items():
            self.assertEqual(failures.named_in(words), stop, words)

    def test_a_trace_is_bounded(self):
        long = {"type": "step", "text": "a" * 2 * drafts.MAX_TEXT}
        with mock.patch.object(drafts, "MAX_TRACE", 2 * drafts.MAX_TEXT):
            kept = drafts.within_limits(self.read(*[long] * 5).steps)
        self.assertEqual([len(step["text"]) // drafts.MAX_TEXT for step in kept], [1, 1])
        self.assertEqual([step["request"] for step in kept], [4, 5])

    def test_what_counts_as_a_credential(self):
        everywhere = {
            "MY_KEY": "sk-a1b2c3d4e5",
            "ODD": "named-by-key-env-flag",
            "A_TOKEN": 'odd"/' * 4,
        }
        in_logs = {"DB_PASSWORD": "postgres", "PAD_TOKEN": "<|endoftext|>"}
        nowhere = {"SORT_KEY": "created_at_or_updated_at", "TOKEN_TYPE": "access_token"}
        nowhere |= {"B_API_KEY": "none", "MAX_TOKENS": "100000000", "AUTH_MODE": "sha256sum"}
        env = everywhere | in_logs | nowhere | {"PROXY": "http://me:in-a-url@host"}
        inside = {
            "OPENAI_API_KEYS": ("sk-first-a1b2c3,{}", "sk-second-a1b2c3"),
            "MYSQL_PWD": ("{}", "a1b2c3d4e5"),
            "INDEX": ("https://{}@host/simple", "ghp_abcdefghijklmnopqrstuvwxyz"),
            "MODEL_URL": ("https://host/v1?alt=sse&key={}", "AIzaAbcdefghijklmnopqrstu"),
            "STORE": ("Server=host;Password={};Pool=3", "in-a-connection"),
            "SETTINGS": ('{{"model": "m", "api_key": "{}"}}', "in-some-json"),
        }
        env |= {name: text.format(value) for name, (text, value) in inside.items()}
        agent = agents.parse("builtin --key-env ODD --api-key in-a-flag", Path(), [], None, None)
        with mock.patch.dict(os.environ, env, clear=True):
            credentials = Credentials(agent)
        for text in [*everywhere.values(), *in_logs.values(), "in-a-url", "in-a-flag"]:
            self.assertIn("[redacted:", credentials.scrub(json.dumps(text)), text)
        for _, text in inside.values():
            self.assertIn("[redacted:", credentials.scrub(text), text)
        for text in everywhere.values():
            self.assertIn("[redacted:", credentials.for_code().scrub(text), text)
        for text in in_logs.values():
            self.assertEqual(credentials.for_code().scrub(text), text)
        self.assertEqual(credentials.scrub(nowhere), nowhere)
