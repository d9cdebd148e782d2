"""What a report adds up, and what it concludes."""

import json
import os
import shutil

from factorykit.runs import receipts
from factorykit.runs.receipts import Receipt
from tests.saved_runs import TOKENS, SavedRunsCase, attempted, edit, experiment, graded, save


def ends(record):
    return [round(end, 2) for end in record["interval"]]


class Rates(SavedRunsCase):
    def test_a_class_counts_submissions(self):
        for number in range(20):
            graded(self.runs / f"class/s{number}", number < 15, green=number != 15)
        report = self.report()
        (whole,) = report["conditions"]
        self.assert_has(whole, name="class", unit="submission", n=20, k=15, rate=0.75, planned=None)
        self.assert_has(whole, own_tests_on_rejected={"green": 4, "ran": 5}, cost=None)
        self.assertEqual(ends(whole), [0.53, 0.89])
        self.assert_has(report["submissions"][-1], name="s19", score=0, failing=["T.test_b"])
        self.assert_has(report["failing_tests"][0], test="T.test_b", failed=5, ran=20)

    def test_predictions_count_tasks_with_those_unjudged_or_missing(self):
        receipts.write(graded(self.runs / "model/t1", True), Receipt("t1"))
        receipts.write(self.runs / "model/t2", Receipt("t2", error="numpy is not installed"))
        for task in ("t3", "t4"):
            receipts.write(self.runs / "model" / task, Receipt(task, missing=True))
        (model,) = self.conditions("--html", self.tmp / "page.html")
        self.assert_has(model, unit="task", accepted=1, not_measured=1, missing=2, planned=4)
        self.assert_has(model, rate=1, rate_of_planned=0.25)
        self.assertRegex(self.printed(), "is 0.25 .* numpy is not installed .* rate of planned")

    def test_each_task_weighs_the_same_however_often_it_is_repeated(self):
        experiment(self.runs, {"a": ["AAAR", "R?..", "??.."]})
        edit(self.runs / "a/t2/1/decision.json", score=0.5)
        (one,) = self.conditions()
        self.assert_has(one, n=2, k=0.75, rate=0.375, mean_score=0.625)
        self.assert_has(one, accepted=3, rejected=2, not_measured=3, missing=4, planned=12)
        self.assertEqual(one["pass_at"], {"1": 0.375, "3": None, "4": None})

    def test_pass_at(self):
        experiment(self.runs, {"a": ["ARRR", "RRRR"]})
        (one,) = self.conditions("--pass-at", 2, "--pass-at", 5)
        self.assertEqual(one["pass_at"], {"2": 0.25, "5": None})

    def test_several_predictions_for_one_task_are_its_repeats(self):
        graded(self.runs / "t1", True)
        graded(self.runs / "t1-2", False)
        self.assert_has(self.conditions()[0], unit="task", n=1, pass_at={"1": 0.5, "2": 1})
        graded(self.runs / "ann", False)
        self.assert_has(self.conditions()[0], unit="submission", n=3)

    def test_part_of_an_experiment_answers_to_its_part_of_the_plan_once(self):
        self.runs = experiment(self.runs, {"a": ["A.", "RR"], "b": ["..", "A."]}) / "a"
        self.assert_has(self.conditions(self.runs / "../a/t1")[0], planned=4, missing=1, accepted=1)

    def test_a_failed_pin_is_not_the_builders_fault(self):
        graded(self.runs / "ann", True)
        graded(self.runs / "bo", False, checks={"pin": {"passed": False}}, task_sha256="old")
        self.assert_has(self.conditions()[0], n=1, rate=1, rejected=0, not_measured=1)

    def test_every_try_is_paid_for_and_unknown_is_never_zero(self):
        experiment(self.runs, {"a": ["AR", "A?"], "b": ["AA", "RR"], "c": ["R.", "RR"]})
        earlier = {"stop": "failed", "seconds": 5, "tokens": TOKENS, "cost": 1}
        edit(self.runs / "a/t1/1/attempt.json", earlier_tries=[earlier])
        edit(self.runs / "b/t1/1/attempt.json", cost=None, tokens=TOKENS | {"cached": None})
        whole, partly, none_accepted = self.conditions()
        self.assert_has(whole, cost=3, cost_per_accepted=1.5, seconds=45)
        self.assert_has(whole["tokens"], input=5000, cached=500, reasoning=0)
        self.assert_has(partly, cost=None, cost_per_accepted=None)
        self.assert_has(partly["tokens"], input=4000, cached=None)
        self.assert_has(partly["at_least"], cost=1.5, cost_per_accepted=0.75)
        self.assert_has(none_accepted, cost=1.5, cost_per_accepted=None)
        (self.runs / "c/t1/.2").mkdir()  # begun, and interrupted
        self.assertIsNone(self.conditions()[2]["cost"])
        self.assertIn("at least 0.75", self.printed())


class Pooling(SavedRunsCase):
    def accepted(self):
        return {one["name"]: one["accepted"] for one in self.conditions()}

    def test_versions_of_a_task_are_refused(self):
        experiment(self.runs, {"a": ["A"], "b": ["A"]})
        for key in ("task_sha256", "baseline_sha256"):
            graded(self.runs / "b/t1/1", True, **{key: "c" * 64})
            self.assertRegex(self.call("report", self.runs, status=2).err, "2 versions.*rescore")

    def test_factories_pythons_and_protections_are_stated(self):
        graded(self.runs / "ann", True, python="3.9.1", sandbox="audit")
        graded(self.runs / "bo", True, factory_sha256="c", isolated=True, sandbox="bwrap")
        self.assertRegex(self.printed(), r"no attacker .* \(bwrap\) .* 2 versions of the factory")
        self.assertNotRegex(self.printed(), r"sandboxed \(audit|3\.9\.1")
        graded(self.runs / "cy", True, python="3.15.0")
        self.assertRegex(self.printed(), r"Python: 3.9.1 \(1 verdict\), 3.15.0")

    def test_attempts_that_are_unlike_are_never_pooled(self):
        kinds = [{"request_sha256": "c"}, {"label": "scripted"}, {"model": "m"}, {"command": "b"}]
        for keys in [*kinds, {"home": "fresh"}, {"network": []}]:
            attempted(self.runs / "1", True)
            attempted(self.runs / "2", True, home="shared", network="open")
            attempted(self.runs / "3", True, **keys)
            self.assertEqual(list(self.accepted().values()), [2, 1], keys)
            self.assertIn("never pooled", self.printed())
        self.assertIn("a (shared home, no network)", self.accepted())

    def test_loose_attempts_pool_whatever_each_task_allows(self):
        for task, end in {"t1": "--allow 'make a' --json", "t2": "--json"}.items():
            attempted(self.runs / task, True, task=task, agent="builtin", command=f"agent {end}")
        self.assertEqual(self.accepted(), {"a": 2})

    def test_two_experiments_pool_only_what_is_alike(self):
        experiment(self.runs / "one", {"a": ["A", "A"]})
        experiment(self.runs / "two", {"a": ["R", "A"]})
        edit(self.runs / "two/plan.json", conditions=[{"name": "a", "commands_sha256": "c"}])
        self.assertEqual(self.accepted(), {"a": 3})
        edit(self.runs / "two/plan.json", conditions=[{"name": "a", "effort": "high"}])
        self.assertEqual(self.accepted(), {"a (one)": 2, "a (two)": 1})
        shutil.rmtree(self.runs / "two")
        experiment(self.runs / "two", {"a": ["R", "."]}, request_sha256="other")
        self.assertEqual([one["missing"] for one in self.conditions()], [0, 1])

    def test_a_plan_still_adds_up_when_one_request_differs(self):
        experiment(self.runs, {"a": ["AA.", "RRR"]})
        edit(self.runs / "a/t1/2/attempt.json", request_sha256="other")
        self.assertEqual(sorted(one["planned"] for one in self.conditions()), [1, 1, 4])

    def test_an_attempt_is_missing_only_if_no_shard_holds_it(self):
        planned_and_missing = {
            ("A. A.", ".A .R"): (4, 0),
            ("A. ..", ".A ..", ".. .."): (4, 2),
            ("AA ..", ".A AA"): (5, 0),  # they overlap
            ("AA ..", "A. A."): (5, 1),
            ("A.", ".AA. ...."): (8, 5),  # one plan was extended
        }
        for shards, wanted in planned_and_missing.items():
            shutil.rmtree(self.runs, ignore_errors=True)
            for number, words in enumerate(shards):
                experiment(self.runs / str(number), {"a": words.split()})
            (one,) = json.loads(self.call("report", self.runs / "*", "--json").out)["conditions"]
            self.assertEqual((one["planned"], one["missing"]), wanted, shards)


class Conclusions(SavedRunsCase):
    def lead(self, outcomes, **keys):
        shutil.rmtree(self.runs, ignore_errors=True)
        experiment(self.runs, outcomes, **keys)
        return " ".join(self.report()["lead"])

    def test_the_lead(self):
        cases = {
            "^b has .* 1.00, against 0.12 .* is real.*0.50 for b and 4.00 for a.*cost 8.00": [
                "RRRRRRRA",
                "AAAAAAAA",
            ],
            "may be chance.*p = 0.094 once corrected": ["AAAAAAR", "RRRRRRR", "RRRRRRR"],
            "may be chance.* better than c[.]": ["AAAAAAAA", "AAAAAAAR", "RRRRRRRR"],
            "^a and b share .* They tie": ["ARARAR", "RARARA"],
            "different tasks.* b is ahead.* rate is 0.29 for a": ["AAR????", "AAAARRR"],
            "too small to show this lead": ["AA.......", "ARAAAAAAA", "RRRRRRRRR"],
            "not compared": ["A.", ".R"],
            "^Nothing was measured: 1 not measured, 2 missing": ["?.."],
        }
        for said, outcomes in cases.items():
            self.assertRegex(self.lead(dict(zip("abc", outcomes))), said)
        self.assertRegex(self.lead({"a": "AA"}, cost=None), "1.00 on 2 tasks.*No cost was recorded")

    def test_a_design_that_can_show_no_lead_says_how_many_tasks_it_needs(self):
        def design(tasks):
            return self.lead({"best": "A" * tasks} | dict.fromkeys("bcdefgh", "R" * tasks))

        self.assertRegex(said := design(10), "too small.* 8 conditions.* at least 11 tasks")
        self.assertNotIn("chance", said)
        self.assertIn("The lead is real", design(11))

    def test_pairs_are_compared_on_common_tasks_and_corrected_for_their_number(self):
        self.lead({"a": "RRRRRRR", "b": "AAAAAA?"})
        (pair,) = self.report()["comparisons"]
        self.assert_has(pair, first="b", tasks=6, difference=1, p_corrected=2 / 64, differ=True)
        self.lead({"a": "RRRRRR", "b": "AAAAAA", "c": "AAARRR"})
        self.assert_has(self.report()["comparisons"][0], p=2 / 64, p_corrected=6 / 64, differ=False)
        self.assertIn("tasks needed for ±0.1 b vs c", self.printed())  # the runner-up comes first

    def test_half_the_width_takes_four_times_the_tasks(self):
        experiment(self.runs, {"a": "RA", "b": "AR"})
        for precision, needed in [(0.1, 385), (0.05, 1537)]:
            (pair,) = self.report("--precision", precision)["comparisons"]
            self.assert_has(pair, tasks_needed=needed)


class Damage(SavedRunsCase):
    def test_each_kind_of_record_is_named_and_the_plan_adds_up(self):
        experiment(self.runs, {"a": ["AA", "AR"]})
        for name, accepted in [("decision.json", 2), ("attempt.json", 2), ("trace.json", 3)]:
            path = self.runs / "a/t1/1" / name
            whole = path.read_bytes()
            for data in (whole[:40], b"[]", b"\xff\x00\xfe", b'{"format": 1}', b"[" * 10**5):
                path.write_bytes(data)
                report = self.report("--html", self.tmp / "page.html", status=1)
                self.assertIn(str(path), *report["damaged"])
                self.assert_has(report["conditions"][0], accepted=accepted, missing=0, planned=4)
            path.write_bytes(whole.decode().encode("utf-16"))  # as an editor may save it

    def test_no_value_of_any_key_stops_the_report(self):
        run = experiment(self.runs, {"a": ["R"], "b": ["A"]}) / "a/t1/1"
        for path in [self.runs / "plan.json", *run.glob("*.json")]:
            record = json.loads(path.read_text())
            for key in record:
                for value in (None, [None], [{}], {"input": "x"}, float("nan")):
                    save(path, record | {key: value})
                    report = self.report("--html", self.tmp / "page.html", status=(0, 1))
                    self.assert_has(report["attempts"][-1], decision="ACCEPT")
            save(path, record)

    def test_lost_records(self):
        experiment(self.runs, {"a": ["AAAA"]})
        for name in ("1/decision.json", "2/attempt.json", "3/trace.json", "4/decision.json"):
            (self.runs / "a/t1" / name).unlink()
        if hasattr(os, "mkfifo"):  # it is not opened
            os.mkfifo(self.runs / "a/t1/4/decision.json")
        report = self.report(status=1)
        self.assertEqual(len(report["damaged"]), 4)
        self.assert_has(report["conditions"][0], accepted=1, not_measured=2, missing=1)

    def test_a_candidates_files_are_not_records(self):
        experiment(graded(self.runs / "ann", False) / "candidate", {"a": ["A."]})
        self.assertEqual([one["accepted"] for one in self.conditions()], [0])

    def test_nothing_to_report(self):
        self.assertIn("no such folder", self.call("report", self.runs, status=2).err)
        self.assertIn("no saved run", self.call("report", self.root, status=2).err)
