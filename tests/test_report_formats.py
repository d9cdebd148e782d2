import csv
import io
import json
import os
import re
import shutil
import subprocess
import unittest
from html.parser import HTMLParser
from unittest import mock

from factorykit import markdown
from factorykit.report import page, text
from tests.saved_runs import SavedRunsCase, attempted, edit, experiment, graded

ODD = '</script><img src=x onerror="alert(1)">|[a](//b)\x1b[2J\u202e\ud800\nACCEPT'
FORMATS = [[], ["--json"], ["--markdown", "-"], ["--csv", "-"], ["--html", "-"]]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Tags(HTMLParser):
    def __init__(self, document):
        super().__init__()
        self.names, self.attributes = [], set()
        self.feed(document)

    def handle_starttag(self, tag, attributes):
        self.names.append(tag)
        self.attributes.update(name for name, _ in attributes)


def embedded(document):
    return json.loads(re.search(r'id="runs">(.*?)</script>', document)[1])


class Formats(SavedRunsCase):
    def print(self, *flags, status=0):
        return self.call("report", self.runs, *flags, status=status).out

    def odd_runs(self):
        steps = [{"request": 1, "text": ODD, "calls": [{"name": ODD, "input": ODD, "result": ODD}]}]
        attempted(self.runs / "one", False, ODD, ODD, 1, steps, final_message=ODD, label=ODD)
        code = ODD.encode(errors="replace")
        graded(self.runs / "one", False, ODD, code, [ODD], reasons=[ODD])
        attempted(self.runs / "two", True, task=ODD)
        attempted(self.runs / "three", None, stop=ODD)

    def test_other_peoples_text_stays_text(self):
        self.odd_runs()
        for flags in FORMATS:
            self.assertNotRegex(self.print(*flags), "[\x1b\u202e]|\nACCEPT", flags)
        self.assertNotRegex(self.print("--markdown", "-"), r"<img|[^\\]\[a\]|[^\\ ]\|\\\[")
        tags = Tags(self.print("--html", "-"))
        self.assertEqual((tags.names.count("script"), tags.names.count("img")), (2, 0))
        self.assertFalse(tags.attributes & {"src", "href", "style", "onerror"})

    def test_scripted_and_damaged_show_in_every_format(self):
        experiment(self.runs, {"a": ["AR"]}, label="scripted")
        (self.runs / "a/t1/2/decision.json").write_text("{")
        for flags in FORMATS:
            self.assertRegex(out := self.print(*flags, status=1), "scripted", flags)
            self.assertIn("damaged", out)

    def test_csv_opens_right(self):
        graded(self.runs / "=1+1", False, failing=["@a", 'b,"c'], score=0.25)
        graded(self.runs / "Zoë", True)
        self.print("--csv", self.tmp / "new/marks.csv")
        data = (self.tmp / "new/marks.csv").read_bytes()
        self.assertTrue(data.startswith(b"\xef\xbb\xbfname,decision,score,score_before,failing,"))
        first, second = csv.DictReader(io.StringIO(data.decode("utf-8-sig")))
        self.assert_has(first, name="'=1+1", score="0.25", failing="'@a, b,\"c", cost="")
        self.assert_has(second, name="Zoë", decision="ACCEPT")

    def test_no_cell_starts_a_formula(self):
        for given in ("=a", "+a", "-a", "@a", "  =a", "\t=a", "\r=a", "a;=b", "＝a"):
            for piece in text.cell(given).split(";"):
                self.assertNotIn(piece.lstrip()[0], "=+-@＝")

    def test_markdown_leaves_plain_names_alone(self):
        self.assertEqual(markdown.escape("T.test_one pass@3"), "T.test_one pass@3")
        self.assertEqual(markdown.escape("__x__ http://a"), r"\_\_x\_\_ http\://a")
        self.assertEqual(markdown.fenced("```"), "````text\n```\n````")

    def test_clashing_targets_are_refused(self):
        for flags in (["--json", "--csv", "-"], ["--csv", "a", "--html", "a"], ["--csv", "."]):
            self.assertRegex(self.call("report", self.runs, *flags, status=2).err, "both|a folder")

    def test_the_page_holds_each_attempt(self):
        experiment(self.runs, {"a": ["R?."]})
        rejected, unmeasured, missing = embedded(self.print("--html", "-"))
        parts = {title: body for title, body, _ in rejected["parts"]}
        self.assertIn("T.test_b", parts["Failing tests"])
        self.assertIn("return 2 * n", parts["Change"])
        self.assertIn("a.py", parts["Request 1"])
        self.assertIn("rate_limit", unmeasured["headline"])
        self.assertIn("MISSING", missing["headline"])

    def test_the_page_keeps_to_its_budget_and_says_what_it_cut(self):
        steps = [{"request": number, "text": "x" * 5000, "calls": []} for number in range(300)]
        attempted(self.runs / "one", False, steps=steps)
        with mock.patch.object(page, "BUDGET", 10_000):
            (run,) = embedded(self.print("--html", "-"))
        self.assertLess(len(json.dumps(run)), 20_000)
        self.assertIn("factorykit show", json.dumps(run))
        self.assertIn(["The agent's final claim", "All tests pass.", ""], run["parts"])

    def test_the_cost_chart_draws_no_unknown_cost_as_zero(self):
        experiment(self.runs, {"a": ["A"], "b": ["A"], "c": ["A"]})
        edit(self.runs / "a/t1/1/attempt.json", cost=None)
        edit(self.runs / "b/t1/1/attempt.json", cost=0)
        drawn = re.findall(r'<circle cx="([\d.]+)%"[^>]* r="10"', self.print("--html", "-"))
        self.assertEqual(drawn, ["0.00", "83.33"])

    @unittest.skipUnless(CHROMIUM, "needs Chromium")
    def test_a_browser_opens_a_run_under_the_content_policy(self):
        self.odd_runs()
        click = "document.querySelector('button.rejected').click();"
        document = self.print("--html", "-").replace("</body>", f"<script>{click}</script></body>")
        document = document.replace("script-src ", f"script-src {page.allow(click)} ")
        (self.tmp / "page.html").write_bytes(document.encode())
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
        flags += " --disable-background-networking --disable-component-update"
        flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
        profile, address = f"--user-data-dir={self.tmp}/profile", (self.tmp / "page.html").as_uri()
        command = [CHROMIUM, *flags.split(), "--enable-logging=stderr", profile, address]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
        if result.returncode:
            self.skipTest(f"Chromium does not start here: {result.stderr[-200:]}")
        self.assertNotIn("CONSOLE", result.stderr)
        self.assertRegex(result.stdout, r"<dialog[^>]* open")
        self.assertIn('claim</h3><pre class="">&lt;/script&gt;&lt;img', result.stdout)
        self.assertNotIn("img", Tags(result.stdout).names)
