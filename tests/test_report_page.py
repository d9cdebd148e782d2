"""The report's page in real Chromium, with a real mouse and keyboard."""

import json
import unittest

from tests.browser import Browser, Unavailable
from tests.helpers import WRONG
from tests.saved_runs import CALL, SavedRunsCase, attempted, edit, experiment, graded, suite

ODD = '</script><img src=x onerror="alert(1)"> #&+%2F=é'
NAMES = "#list tbody th"
IS_OPEN = "document.querySelector('dialog').open"


class Page(SavedRunsCase):
    @classmethod
    def setUpClass(cls):
        try:
            cls.browser = Browser()
        except Unavailable as reason:
            raise unittest.SkipTest(str(reason)) from None
        cls.addClassCleanup(cls.browser.close)

    def open(self, address="", width=1280, height=800):
        self.page = self.tmp / "page.html"
        self.call("report", self.runs, "--html", self.page)
        self.browser.requests.clear()
        self.browser.errors.clear()
        self.browser.resize(width, height)
        self.browser.open(self.page, address)
        return self.browser

    def tearDown(self):
        self.assertEqual(self.browser.errors, [])
        self.assertEqual(set(self.browser.requests) - {"about:blank"}, {self.page.as_uri()})

    def choose(self, menu, value):
        self.browser.ask(
            f"{{const menu = document.querySelector('[name={menu}]');"
            f"menu.value = {json.dumps(value)};"
            "menu.dispatchEvent(new Event('input', {bubbles: true}))}"
        )

    def back(self, address):
        self.browser.ask("history.back()")
        self.browser.wait_until(f"location.hash == {json.dumps(address)}")

    def assert_in_sight(self, selector):
        box = self.browser.box(selector)
        width, height = self.browser.ask("[innerWidth, innerHeight]")
        self.assertTrue(0 <= box["left"] < width and 0 <= box["top"] < height - 20, box)

    def test_a_run_has_an_address_and_back_returns_to_the_page(self):
        experiment(self.runs, {"a": ["AR"], "b": ["R?"]})
        browser = self.open()
        browser.click("#grid a.rejected")
        self.assertEqual(browser.texts("#run-name"), ["a/t1/2"])
        self.assertEqual(browser.ask("location.hash"), "#run=a/t1/2")
        self.back("")
        self.assertFalse(browser.ask(IS_OPEN))
        browser.ask("history.forward()")
        browser.wait_until(IS_OPEN)
        browser.press("Escape")
        browser.wait_until("location.hash == ''")
        self.assertEqual(browser.ask("document.activeElement.title"), "a/t1/2: rejected")

    def test_two_close_events_go_back_only_once(self):
        experiment(self.runs, {"a": ["AR"]})
        browser = self.open()
        browser.click(f"{NAMES} a")
        steps_back = browser.ask(
            "{let steps = 0; history.back = () => steps++;"
            "const run = document.querySelector('dialog'); run.close();"
            "for (const _ of [1, 2]) run.dispatchEvent(new Event('close')); steps}"
        )
        self.assertEqual(steps_back, 1)

    def test_a_copied_address_opens_its_run_and_closing_stays_on_the_page(self):
        experiment(self.runs, {"a": ["AR"], "b": ["R?"]})
        browser = self.open("#run=b/t1/2")
        self.assertRegex(browser.texts(".verdict")[0], "^NOT MEASURED")
        browser.click("#close")
        browser.wait_until("location.hash == ''")
        self.assertEqual(len(browser.texts(NAMES)), 4)
        browser.open(self.page, "#run=nobody&sort=nothing&verdict=none")
        self.assertIn("no run of that name", browser.texts(".verdict")[0])

    def test_arrows_step_through_the_runs_that_match(self):
        experiment(self.runs, {"a": ["ARAR"]})
        browser = self.open("#verdict=rejected")
        browser.click(f"{NAMES} a")
        for key, name in [("ArrowRight", "4"), ("ArrowRight", "4"), ("ArrowLeft", "2")]:
            browser.press(key)
            self.assertEqual(browser.texts("#run-name"), [f"a/t1/{name}"])
        self.back("#verdict=rejected")

    def test_filters_narrow_the_list_and_the_grid_and_back_undoes_them(self):
        experiment(self.runs, {"a": ["AR", "AA"], "b": ["R?", "R."]})
        graded(self.runs / "b/t2/1", False, "t2", failing=["T.x", "T.y", "T.z", "T.rare"])
        browser = self.open()
        self.choose("verdict", "rejected")
        self.assertEqual(browser.texts(NAMES), ["a/t1/2", "b/t1/1", "b/t2/1"])
        self.choose("condition", "b")
        self.assertEqual(browser.texts(NAMES), ["b/t1/1", "b/t2/1"])
        self.choose("test", "T.rare")
        self.assertEqual(browser.texts(NAMES), ["b/t2/1"])
        self.assertEqual(browser.texts("#grid tbody th, #grid th.results"), ["b", "t2"])
        self.assertEqual(browser.texts("#grid a:not(.faint)"), ["✕"])
        self.assertEqual(browser.texts("#count"), ["1 of 8 match"])
        self.back("#verdict=rejected&condition=b")
        self.assertEqual(len(browser.texts(NAMES)), 2)
        browser.click("#clear")
        self.assertEqual(len(browser.texts(NAMES)), 8)

    def test_search_ignores_case_and_accents_and_can_read_the_code(self):
        graded(self.runs / "Zoë One", True)
        graded(self.runs / "Ann One", False, code=b"import secrets\n")
        browser = self.open()
        browser.click("[name=q]")
        browser.type("one ZOE")
        self.assertEqual(browser.texts(NAMES), ["Zoë One"])
        self.back("")
        browser.type('"import secrets"')
        self.assertIn("Nothing matches", browser.texts("#explorer .more")[0])
        browser.click("[name=deep]")
        self.assertEqual(browser.texts(NAMES), ["Ann One"])

    def test_names_sort_naturally_and_figures_by_value(self):
        for name, score in {"s10": 0.5, "s2": 0.125, "S1": 0.25, "s3": 0}.items():
            graded(self.runs / name, False, score=score)
        edit(self.runs / "s3/decision.json", checks={"pin": {"passed": False}})
        browser = self.open()
        self.assertEqual(browser.texts(NAMES), ["S1", "s2", "s3", "s10"])
        orders = [
            (1, "S1 s2 s3 s10"),
            (1, "s10 s3 s2 S1"),
            (3, "s10 S1 s2 s3"),
            (3, "s2 S1 s10 s3"),
        ]
        for column, order in orders:
            browser.click(f"#list thead th:nth-child({column}) button")
            self.assertEqual(browser.texts(NAMES), order.split())
        browser.open(self.page, browser.ask("location.hash"))
        self.assertEqual(browser.texts(NAMES), ["s2", "S1", "s10", "s3"])

    def test_every_failing_test_is_listed_and_leads_to_its_runs(self):
        tests = [f"T.test_{number}" for number in range(50)]
        graded(self.runs / "ann", False, failing=tests)
        graded(self.runs / "bo", False, failing=tests[:1])
        browser = self.open()
        browser.click("section:has(#failing) .more button")
        self.assertEqual(browser.texts("#failing tbody th"), tests)
        browser.click("#failing tbody tr:last-child a")
        self.assertEqual(browser.texts(NAMES), ["ann"])
        self.assert_in_sight(NAMES)
        browser.click(f"{NAMES} a")
        self.assert_in_sight(".diff")
        browser.click(".part > button")
        self.assertEqual(browser.texts(".item b"), tests)

    def test_selecting_text_leaves_the_run_open(self):
        experiment(self.runs, {"a": ["AR"]})
        browser = self.open()
        outside = (5, 400)
        browser.click(f"{NAMES} a")
        browser.drag(browser.middle(".verdict"), outside)
        browser.click("#run dd", times=2)
        self.assertEqual(browser.ask(f"[{IS_OPEN}, getSelection().isCollapsed]"), [True, False])
        browser.drag(outside, browser.middle(".verdict"))
        for place in (outside, browser.middle("#close")):
            browser.mouse("mousePressed", place, 2)  # the second half of a double click on a link
            browser.mouse("mouseReleased", place, 2)
        self.assertTrue(browser.ask(IS_OPEN))
        browser.click(outside)
        self.assertFalse(browser.ask(IS_OPEN))

    def test_a_long_trace_leaves_the_change_in_sight_on_any_screen(self):
        call = CALL | {"result": "a line\n" * 200}
        steps = [{"request": number, "text": "", "calls": [call]} for number in range(1, 80)]
        attempted(self.runs / "one", False, steps=steps)
        for width in (1280, 375):
            browser = self.open("#run=one", width, 700)
            self.assert_in_sight(".diff")
            browser.click("#run details:last-child summary")
            self.assertIn("a line", browser.texts("#run details[open] pre")[0])
            browser.click("dialog nav button:nth-child(2)")
            self.assert_in_sight(".diff")

    def test_a_real_run_shows_its_output_its_diff_and_why_it_scored_nothing(self):
        self.task(fail_to_pass=["Double.test_two"], pass_to_pass=["Double.test_three"])
        self.grade(f"print('starting up')\n{WRONG}")
        self.runs = self.run_dir
        browser = self.open("#run=run")
        self.assertIn("starting up", browser.texts(".output")[0])
        self.assertRegex(browser.texts(".remark")[0], "score is 0.*broke.*Double.test_three")
        lines = "[...document.querySelectorAll('.added')].map(line => line.dataset.line)"
        self.assertEqual(browser.ask(lines), ["1", "3"])

    def test_a_failed_pin_is_not_headed_reject(self):
        graded(self.runs / "ann", False, checks={"pin": {"passed": False}})
        self.assertRegex(self.open("#run=ann").texts(".verdict")[0], "^NOT MEASURED - a pinned")

    def test_on_a_phone_only_tables_scroll_sideways_and_keep_their_first_column(self):
        names = [f"a-condition-with-a-long-name-{number}" for number in range(8)]
        experiment(self.runs, dict.fromkeys(names, ["ARA", "RRA"]))
        browser = self.open(width=375, height=700)
        self.assertEqual(browser.ask("document.documentElement.scrollWidth"), 375)
        browser.middle("#grid td:last-child a")
        self.assertGreater(browser.ask("document.querySelector('#overview .scroll').scrollLeft"), 0)
        self.assert_in_sight("#grid tbody th")
        browser.click("#grid td:last-child a")
        self.assertEqual(browser.texts(".brief"), ["Score: 1. Hidden tests: 2/2 tests passed."])

    def test_the_keyboard_moves_in_the_grid(self):
        experiment(self.runs, {"a": ["AR", "RA"]})
        browser = self.open()
        browser.ask("document.querySelector('#grid [tabindex=\"0\"]').focus()")
        for key in ("ArrowRight", "ArrowDown", "Enter"):
            browser.press(key)
        self.assertEqual(browser.texts("#run-name"), ["a/t2/2"])

    def test_other_peoples_text_stays_text(self):
        name = "a #&+%2F=é b"
        steps = [{"request": 1, "text": ODD, "calls": [{"name": ODD, "input": ODD, "result": ODD}]}]
        run = attempted(self.runs / name, False, ODD, ODD, 1, steps, final_message=ODD, label=ODD)
        graded(run, False, ODD, ODD.encode(), [ODD], reasons=[ODD])
        suite(run, messages={ODD: ODD}, output=ODD)
        attempted(self.runs / "other", True)
        browser = self.open()
        browser.click("#failing tbody a")
        browser.click(f"{NAMES} a")
        browser.open(self.page, browser.ask("location.hash"))
        self.assertEqual(browser.texts("#run-name, #position"), [name, "1 of 1"])
        self.assertEqual(browser.texts(".output"), [ODD])
        self.assertEqual(browser.ask("document.images.length"), 0)
