"""The built-in agent, against scripts and a scripted server on loopback."""

import contextlib
import email.utils
import io
import json
import os
import sys
import textwrap
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

from factorykit import cli
from factorykit.agent import controller, endpoint
from factorykit.agent.blocks import rewritten_files
from factorykit.tasks import finding
from factorykit.tasks.workbench import write_workspace
from tests.helpers import BASELINE, RIGHT, SOURCE, TaskSetCase, kit, write

KEY = "dummy-key-0123456789"
CHECK = "python -S product/check.py"
FINAL = {"text": "Done."}


def call(name, **given):
    return {"name": name, "input": given}


def completion(text=None, calls=(), usage=None, finish="stop", **message):
    message["tool_calls"] = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for call_id, name, arguments in calls
    ]
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    return 200, json.dumps({"choices": [choice], "usage": usage}), {}


class AgentCase(TaskSetCase):
    def setUp(self):
        super().setUp()
        write(self.root, {"product/frozen.py": "", "product/check.py": "print('fine')"})
        self.task(protected_paths=["product/frozen.py"])
        self.work = self.tmp / "work"
        write_workspace(finding.read(self.task_file), self.work)

    def agent(self, *arguments, **env):
        """Run the verb in this process. Sets `steps`, `end` and `said`; returns the exit code."""
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        out, err = io.StringIO(), io.StringIO()
        with mock.patch.dict(os.environ, kept | env, clear=True):  # noqa: SIM117
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                status = cli.main(["agent", str(self.work), "--json", *map(str, arguments)])
        *self.steps, self.end = [*map(json.loads, out.getvalue().splitlines())] or [None]
        self.answers = [answer for step in self.steps for answer in step["calls"]]
        self.said = out.getvalue() + err.getvalue()
        return status

    def script(self, *replies):
        return write(self.tmp, {"s.json": json.dumps({"replies": replies})}) / "s.json"

    def play(self, *calls, allow=CHECK, **env):
        self.agent("--script", self.script({"calls": calls}, FINAL), "--allow", allow, **env)
        return [answer["result"] for answer in self.answers]

    def assert_refused(self, *calls):
        results = self.play(*calls)
        self.assertEqual([result.split(":")[0] for result in results], ["refused"] * len(calls))
        self.assertTrue(all(answer["is_error"] for answer in self.answers))

    def source(self):
        return (self.work / SOURCE).read_text()


class Controller(AgentCase):
    def test_the_real_command_solves_a_task(self):
        calls = [call("bash", command=CHECK), call("write", path=SOURCE, content=RIGHT)]
        script = self.script({"text": "\x1b[2J", "calls": calls}, FINAL)
        done = kit("agent", "--script", script, "--allow", CHECK, cwd=self.work)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("passed (stale", done.stdout)
        self.assertNotIn("\x1b", done.stdout)
        self.assert_accepted(self.grade(self.work))

    def test_read_gives_a_file_or_a_listing(self):
        results = self.play(call("read", path=f"./{SOURCE}"), call("read", path="product/"))
        self.assertEqual(results, [BASELINE, f"product/check.py\nproduct/frozen.py\n{SOURCE}"])

    def test_paths_outside_the_workspace(self):
        paths = ["../set/acceptance/double.py", "product/../../x", "..\\x", str(self.task_file)]
        self.assert_refused(*(call("read", path=path) for path in [*paths, "a\0b"]))
        self.assert_refused(*(call("write", path=path, content="") for path in paths))

    def test_paths_outside_the_request(self):
        paths = ["x.py", "product2/x", "product/../TASK.md", "product", "product/.git/config"]
        paths += ["product/frozen.py", "product/Frozen.py", "product//./frozen.py"]
        self.assert_refused(*(call("write", path=path, content="x") for path in paths))

    @unittest.skipUnless(os.name == "posix", "needs links and pipes")
    def test_links_and_special_files(self):
        links = {"out": self.root, "alias.py": "frozen.py", "new": self.tmp / "new", "loop": "loop"}
        for name, target in links.items():
            (self.work / "product" / name).symlink_to(target)
        os.mkfifo(self.work / "product/pipe")
        self.assert_refused(
            call("read", path="product/out/acceptance/double.py"),
            call("read", path="product/pipe"),
            *(call("write", path=f"product/{name}", content="x") for name in [*links, "out/x"]),
        )
        self.assertFalse((self.tmp / "new").exists())

    @unittest.skipUnless(os.name == "posix", "needs the execute bit")
    def test_a_write_keeps_the_execute_bit_and_line_ends(self):
        (self.work / SOURCE).chmod(0o755)
        self.play(call("write", path=SOURCE, content="é\r\n"))
        self.assertEqual((self.work / SOURCE).read_bytes(), "é\r\n".encode())
        self.assertTrue(os.access(self.work / SOURCE, os.X_OK))

    def test_bad_arguments_and_files(self):
        write(self.work, {"big": "x" * 400_001, "binary": b"\xff\x00"})
        self.assert_refused(
            call("delete", path=SOURCE),
            call("write", path=SOURCE),
            call("write", path=SOURCE, content=3),
            call("write", path=SOURCE, content="\ud800"),
            call("read", path=SOURCE, lines="3"),
            {"name": "read", "input": [SOURCE]},
            call("read", path="big"),
            call("read", path="binary"),
        )
        self.assertEqual(self.source(), BASELINE)
        self.assertEqual(self.play(call("read", path="no")), ["failed: No such file or directory"])

    def test_only_allowed_commands_word_for_word(self):
        near = [f"{CHECK} -v", f"{CHECK}; ls", f"{CHECK} && ls", "python", "", "'", f"A=1 {CHECK}"]
        self.assert_refused(*(call("bash", command=command) for command in near))
        self.assertIsNone(self.end["last_check"])

    def test_commands_get_this_python_and_no_key(self):
        write(self.work, {"product/check.py": "import os, sys; print(sys.executable, *os.environ)"})
        env = {"OPENAI_API_KEY": KEY, "COPY": f"Bearer {KEY}", "GH_TOKEN": "x", "KEYBOARD": "x"}
        words = self.play(call("bash", command=CHECK), **env)[0].split()
        self.assertEqual({*words} & {*env, sys.executable}, {"KEYBOARD", sys.executable})

    def test_a_timeout_and_a_missing_program_are_answered(self):
        write(self.work, {"product/check.py": "import time; time.sleep(60)"})
        with mock.patch.object(controller, "COMMAND_SECONDS", 0.1):
            self.assertIn("timed out", self.play(call("bash", command=CHECK))[0])
        self.assertEqual((self.end["stop"], self.end["last_check"]["passed"]), ("final", False))
        self.assertIn("failed", self.play(call("bash", command="./none"), allow="./none")[0])

    def test_a_check_is_stale_only_after_a_write_that_happened(self):
        check, edit = call("bash", command=CHECK), call("write", path=SOURCE, content=RIGHT)
        refused = call("write", path="x", content="")
        for calls, stale in [([check, edit], True), ([check, edit, check, refused], False)]:
            self.play(*calls)
            expected = {"command": CHECK, "passed": True, "stale": stale}
            self.assertEqual(self.end["last_check"], expected)

    def test_an_id_may_come_again_but_not_within_one_reply(self):
        edit, look = call("write", path=SOURCE, content=RIGHT), call("read", path=SOURCE)
        self.assert_refused(edit | {"id": "a"}, look | {"id": "b"}, look | {"id": "b"})
        self.assertEqual([answer["id"] for answer in self.answers], ["a", "b", "b"])
        self.assertEqual(self.source(), BASELINE)
        first, second = [look | {"id": "a"}], [edit | {"id": "b"}, look | {"id": "a"}]
        self.agent("--script", self.script({"calls": first}, {"calls": second}, FINAL))
        self.assertEqual([answer["is_error"] for answer in self.answers], [False, False, False])
        self.assertEqual(self.source(), RIGHT)

    def test_how_a_script_ends(self):
        step = {"calls": [call("read", path=".")]}
        for replies, most, status, stop in [
            ([step, FINAL], 2, 0, "final"),
            ([step, FINAL], 1, 1, "step_limit"),
            ([step], 2, 2, "failed"),
        ]:
            ended = self.agent("--script", self.script(*replies), "--max-steps", most)
            self.assertEqual((ended, self.end["stop"]), (status, stop))

    def test_a_script_for_several_tasks_with_made_up_tokens(self):
        for task, status in [("other", 2), ("double", 0)]:
            replies = {task: [FINAL | {"tokens": {"input": 7, "output": 1}}]}
            script = write(self.tmp, {"s.json": json.dumps({"replies": replies})}) / "s.json"
            self.assertEqual(self.agent("--script", script), status)
        self.assertEqual([*self.steps[0]["tokens"].values()], [7, None, 1, None])

    def test_the_request_file_sets_the_paths_however_it_is_saved(self):
        brief = (self.work / "TASK.md").read_text().replace("`product/`", "`src/`")
        quoted = "## You may change\n\n- `product/`\n\n## You may not change\n\n- `src/`"
        brief = brief.replace("## You may not change\n\n- `product/frozen.py`\n\n", "")
        text = f"{quoted}\n\n{brief}\nAlso:\n\n- `product/`\n"
        edits = [call("write", path=path, content="") for path in ("src/a", "product/a")]
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            write(self.tmp, {"request.md": text.replace("\n", "\r\n").encode(encoding)})
            self.play(*edits, FACTORY_REQUEST_FILE=str(self.tmp / "request.md"))
            self.assertEqual([answer["is_error"] for answer in self.answers], [False, True])

    def test_no_list_allows_all_and_under_run_no_list_is_read(self):
        edit = call("write", path="a", content="")
        write(self.work, {"TASK.md": "Write a file."})
        self.assertEqual(self.play(edit), ["wrote 0 bytes"])
        write(self.work, {"TASK.md": "Write a file.\n# you may\xa0not change: \n * b\n\n * a "})
        self.assert_refused(edit)
        write(self.work, {"TASK.md": "Write a file.\n## You may change\n- a"})
        self.assertIn("refused", self.play(edit, FACTORY_PATHS="[[], []]")[0])

    def test_mistakes_get_one_line(self):
        for arguments, says in [
            (["--model", "m"], "--url"),
            (["--url", "http://127.0.0.1:1"], "--model"),
            (["--url", "file:///x", "--model", "m"], "the URL must"),
            (["--url", "http://127.0.0.1:1", "--model", "m", "--key-env", "UNSET"], "not set"),
            (["--script", self.task_file], "a script is"),
            (["--script", self.script({"call": []})], "reply 1"),
        ]:
            self.assertEqual(self.agent(*arguments), 2)
            self.assertRegex(self.said, rf"\AERROR - .*{says}.*\n\Z")


class Model(AgentCase):
    def ask(self, *responses, flags=(), sleep=None):
        """Serve the responses in turn, and the last for ever. None hangs up."""
        self.requests, self.pauses, case = [], [], self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                case.requests.append(body | {"at": self.path, "key": self.headers["Authorization"]})
                if response := responses[min(len(case.requests), len(responses)) - 1]:
                    self.send_response_only(response[0])
                    for header in response[2].items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(response[1].encode())

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}/v1/"
            clock = mock.Mock(sleep=sleep or self.pauses.append, time=time.time)
            try:
                with mock.patch.object(endpoint, "time", clock):
                    self.agent("--model", "m", *flags, OPENAI_BASE_URL=url, OPENAI_API_KEY=KEY)
            finally:
                server.shutdown()
        return self.end["stop"]

    def test_a_conversation(self):
        edit = ("w", "write", json.dumps({"path": SOURCE, "content": RIGHT}))
        broken = [("x", "write", '{"path": "pro'), ("y", "read", "[" * 5000), ("z", "read", None)]
        first = completion(calls=[edit, *broken], reasoning_content="hm")
        self.assertEqual(self.ask(first, completion("Done."), flags=["--effort", "low"]), "final")
        self.assertEqual((self.source(), self.end["final_message"]), (RIGHT, "Done."))
        self.assertEqual([answer["is_error"] for answer in self.answers], [False, True, True, True])
        sent = self.requests[1]
        self.assertEqual((sent["at"], sent["key"]), ("/v1/chat/completions", f"Bearer {KEY}"))
        self.assertEqual((sent["model"], sent["reasoning_effort"]), ("m", "low"))
        _, asked, proposed, *answers = sent["messages"]
        self.assertIn("twice its argument", asked["content"])
        self.assertEqual(proposed["reasoning_content"], "hm")
        self.assertEqual(proposed["tool_calls"][1]["function"]["arguments"], "{}")
        self.assertEqual([answer["tool_call_id"] for answer in answers], [*"wxyz"])

    def test_a_model_that_repeats_itself(self):
        again = completion(calls=[("same", "read", '{"path": "."}')])
        self.assertEqual(self.ask(again, flags=["--max-steps", 3]), "step_limit")
        self.assertEqual([answer["is_error"] for answer in self.answers], [False] * 3)
        self.assertEqual(len(self.requests), 3)

    def test_calls_without_ids_get_their_own(self):
        self.ask(completion(calls=[("", "read", {"path": "."})] * 2), completion("Done."))
        self.assertEqual([answer["is_error"] for answer in self.answers], [False, False])

    def test_tokens_count_once_and_unknown_is_not_zero(self):
        plain = {"prompt_tokens": 100, "completion_tokens": 20}
        detailed = plain | {
            "prompt_tokens_details": {"cached_tokens": 40},
            "completion_tokens_details": {"reasoning_tokens": 5},
        }
        for usage, expected in [
            (plain, [100, None, 20, None]),
            (detailed | {"total_tokens": 120}, [100, 40, 20, 5]),
            (detailed | {"total_tokens": 125}, [100, 40, 25, 5]),
            ({"prompt_tokens": 0, "completion_tokens": 0}, None),
            ("many", None),
        ]:
            self.ask(completion("Done.", usage=usage))
            tokens = expected and dict(zip(["input", "cached", "output", "reasoning"], expected))
            self.assertEqual(self.steps[0]["tokens"], tokens)

    def test_passing_faults_are_retried(self):
        date = email.utils.formatdate(time.time() - 9, usegmt=True)
        faults = [(429, "", {"Retry-After": "7"}), (500, "", {"Retry-After": date}), None]
        self.assertEqual(self.ask(*faults, (200, "<html>", {}), completion("Done.")), "final")
        self.assertEqual((self.pauses, len(self.steps)), ([7, 0, 4, 8], 1))

    def test_a_wait_in_the_body_is_kept(self):
        limit = (429, "You exceeded your current quota. Please retry in 41.5s.", {})
        self.assertEqual((self.ask(limit, completion("Done.")), self.pauses), ("final", [41.5]))

    def test_time_that_runs_out_among_retries_is_the_servers_fault(self):
        self.assertEqual(self.ask((502, "", {}), sleep=sys.exit), "outage")

    def test_lasting_faults_are_named(self):
        for response, stop, requests in [
            ((401, f"wrong key {KEY}", {}), "auth", 1),
            ((429, '{"error": {"code": "insufficient_quota"}}', {}), "quota", 1),
            ((429, "", {"Retry-After": "soon"}), "rate_limit", 5),
            ((429, "", {"Retry-After": "3600"}), "rate_limit", 1),
            ((400, "too long", {}), "failed", 1),
            ((307, "", {"Location": "/elsewhere"}), "outage", 1),
            ((200, '{"choices": []}', {}), "outage", 5),
            ((502, "<html>", {}), "outage", 5),
            (None, "outage", 5),
            (completion("The prompt is too long", finish="error"), "outage", 5),
            ((400, "You have reached your monthly usage limits", {}), "quota", 1),
            ((500, "the request exceeds the available context size", {}), "failed", 5),
            ((200, '{"choices": [{"message": {"tool_calls": [3]}}]}', {}), "outage", 5),
            (completion("I will", finish="length"), "failed", 1),
        ]:
            with self.subTest(response):
                self.assertEqual((self.ask(response), len(self.requests)), (stop, requests))
                self.assertNotIn(KEY, self.said)

    def test_a_model_that_takes_no_tools_with_an_effort(self):
        self.ask((400, "Function tools with reasoning_effort are not supported for m", {}))
        self.assertIn("use --effort none", self.end["error"])

    def test_the_first_line_holds_what_the_model_was_sent(self):
        self.ask(completion(calls=[("a", "read", '{"path": "."}')]), completion("Done."))
        prompt, sent = self.steps[0]["prompt"], self.requests[0]
        texts = [message["content"] for message in sent["messages"]]
        self.assertEqual([prompt["system"], prompt["user"]], texts)
        self.assertEqual(prompt["tools"], [tool["function"] for tool in sent["tools"]])
        self.assertNotIn("prompt", self.steps[1])

    def test_a_draft_in_the_thinking_is_no_answer(self):
        draft, answer = "a.py\n```\na long draft\n```\n", "a.py\n```\nx\n```"
        tags = "<think>\n</think>\n"
        for text, files in [
            (f"<think>{draft}</think>{answer}", {"a.py": "x\n"}),
            (f"{draft}</think>\n{answer}", {"a.py": "x\n"}),
            (f"Well.\n<thinking>\n{draft}</thinking>\n{answer}", {"a.py": "x\n"}),
            (f"<think>\n{draft}", {}),
            (f"It strips `<think>`.\na.py\n```\n{tags}```", {"a.py": tags}),
        ]:
            self.assertEqual(rewritten_files(text, {"a.py": ""}, ["a.py"]), files, text)
        self.ask(completion("<think>Hm.</think>\nDone."))
        self.assertEqual(self.end["final_message"], "Done.")

    def test_one_shot_goes_through_the_controller(self):
        text = f"**{SOURCE}**\n```python\n{RIGHT}```\n`product/frozen.py`:\n\n```\nx\n```"
        self.assertEqual(self.ask(completion(text), flags=["--one-shot"]), "final")
        self.assertEqual([answer["is_error"] for answer in self.answers], [False, True])
        self.assertEqual(self.source(), RIGHT)
        (sent,) = self.requests
        self.assertNotIn("tools", sent)
        self.assertIn(BASELINE, sent["messages"][0]["content"])

    def test_a_bare_block_goes_to_the_file_that_the_request_names(self):
        bare = completion("```python\ndouble = lambda n: 2 * n\n```")
        self.ask(bare, flags=["--one-shot"])
        self.assertEqual(self.answers, [])
        write(self.work, {"TASK.md": f"Mend {SOURCE}."})
        self.ask(bare, flags=["--one-shot"])
        self.ask(completion("```python\ndef double(n", finish="length"), flags=["--one-shot"])
        self.assertEqual(self.source(), "double = lambda n: 2 * n\n")

    def test_a_bare_block_fills_an_empty_file(self):
        write(self.work, {SOURCE: "", "TASK.md": f"Write {SOURCE}."})
        self.ask(completion(RIGHT), flags=["--one-shot"])
        self.assertEqual(self.source(), RIGHT)

    def test_the_fix_is_found_however_a_reply_is_laid_out(self):
        fix, old = (
            f"```python\n{RIGHT}```\n",
            f"```python\n{BASELINE[:-1]}  # the bug is here\n```\n",
        )
        use = "```python\nfrom calc import double\n\nfor n in (1, 2):\n    print(double(n))\n```\n"
        indented = textwrap.indent(RIGHT, "    ")
        for reply in [
            f"Here it is:\n{fix}To use it:\n{use}",
            f"Here it is:\n{fix}Import `calc.py` like this:\n{use}",
            f"calc.py was:\n{old}It should be:\n{fix}",
            f"{fix}Before, it was:\n{old}```\n$ python -m unittest discover --verbose\n```",
            f"1. Change it:\n\n{textwrap.indent(fix, '   ')}",
            f"~~~python\n{indented}~~~",
            f"```python\n{RIGHT}",
            RIGHT,
            f"calc.py\n{RIGHT}",
            f"Sure! Here is the fix:\n\n{indented}\nThis returns `n = 2 * n` (twice n).",
            f"ok, double(2) = 4 with this:\n\n{RIGHT}\n就这样。",
            f"Here it is: {fix}That is all (really).",
            f"```python\n{RIGHT[:-1]}```\nDone (I hope).",
            f"```python\ncalc.py\n{RIGHT}```",
            f"`calc.double`:\n{fix}",
            f"/workspace/calc.py\n{fix}",
            f"{RIGHT}\nTo use it:\n{use}",
            f"It was:\n{old}It should be:\n\n{RIGHT}",
            f"<code>\n{RIGHT}</code>",
            textwrap.indent(fix, "> "),
        ]:
            self.assertEqual(
                rewritten_files(reply, {"calc.py": BASELINE}, ["calc.py"]),
                {"calc.py": RIGHT},
                reply,
            )
        whole = f'"""Sums.\n\nIt doubles.\n"""\n\nLIMIT: int = 3\n{RIGHT}'
        shown = {"calc.py": BASELINE, "other.py": "def half(n): ..."}
        self.assertEqual(rewritten_files(whole, shown, [*shown]), {"calc.py": whole})

    def test_which_code_blocks_become_files(self):
        for text, shown, files in [
            ("Here:\n```py\nlong\n```\nUse:\n```\nx\n```", ["a.py"], {"a.py": "long\n"}),
            ("Here:\n```\nx\n```", ["a.py", "b.py"], {}),
            ("The new `b.py` is:\n```\nx\n```", ["a.py", "b.py"], {"b.py": "x\n"}),
            ("I cannot (sorry).", ["a.py"], {}),
            ("a.md\n````\n```\nx\n```\n````", [], {"a.md": "```\nx\n```\n"}),
            ("c.py\n```\nx\n```", ["a.py", "b/c.py"], {"b/c.py": "x\n"}),
            ("b/a.py\n```\nx\n```", ["a.py"], {"b/a.py": "x\n"}),
            ("### File: b/c.py\n```\nx\n```", ["a.py"], {"b/c.py": "x\n"}),
        ]:
            self.assertEqual(rewritten_files(text, dict.fromkeys(shown, ""), shown), files)
