import json
import os
import shlex
import shutil
import sys
import unittest

from tests.helpers import RIGHT, SUITE, WRONG, kit
from tests.saved_runs import TOKENS, SavedRunsCase, attempted, edit, experiment, graded, save


def ends(record):
    return [round(end, 2) for end in record["interval"]]


class Rates(SavedRunsCase):
    def test_a_class_counts_submissions(self):
        for number in range(20):
            graded(self.runs / f"class/s{number:02}", number < 15)
        report = self.report()
        (whole,) = report["conditions"]
        self.assert_has(whole, name="class", unit="submission", n=20, k=15, rate=0.75)
        self.assert_has(whole, cost_per_accepted=None, planned=None, missing=0)
        self.assertEqual(ends(whole), [0.53, 0.89])
        last = report["submissions"][-1]
        self.assert_has(last, name="s19", decision="REJECT", score=0, failing=["T.test_b"])

    def test_predictions_count_tasks_and_are_compared(self):
        for model, solved in {"big": 3, "small": 1}.items():
            for number in range(4):
                graded(self.runs / model / f"t{number}", number < solved, f"t{number}")
        report = self.report()
        self.assert_has(report["conditions"][0], name="big", unit="task", n=4, k=3)
        self.assertEqual(ends(report["conditions"][0]), [0.30, 0.95])
        self.assert_has(report["comparisons"][0], first="big", tasks=4, difference=0.5, p=0.5)

    def test_repeats_never_count_as_more_tasks(self):
        experiment(self.runs, {"a": ["AAAAA", "AAAAA", "AAAAA", "RRRRR"]})
        (condition,) = self.report()["conditions"]
        self.assert_has(condition, n=4, k=3, accepted=15, rejected=5)
        self.assertEqual(ends(condition), [0.30, 0.95])

    def test_each_task_weighs_the_same_with_unequal_repeats(self):
        experiment(self.runs, {"a": ["AAAR", "R?..", "??.."]})
        edit(self.runs / "a/t2/1/decision.json", score=0.5)
        (condition,) = self.report()["conditions"]
        self.assert_has(condition, n=2, k=0.75, rate=0.375, mean_score=0.625)
        self.assert_has(condition, accepted=3, rejected=2, not_measured=3, missing=4, planned=12)
        self.assertEqual(condition["pass_at"], {"1": 0.375, "3": None, "4": None})

    def test_pass_at(self):
        experiment(self.runs, {"a": ["ARRR", "RRRR"]})
        (condition,) = self.report("--pass-at", 2, "--pass-at", 5)["conditions"]
        self.assertEqual(condition["pass_at"], {"2": 0.25, "5": None})

    def test_a_plan_with_nothing_done_has_no_rate(self):
        experiment(self.runs / "deep", {"a": ["..", ".."]})
        (condition,) = self.report("--html", self.tmp / "page.html")["conditions"]
        self.assert_has(condition, n=0, rate=None, interval=None, missing=4, cost=None)

    def test_part_of_an_experiment_answers_to_its_part_of_the_plan(self):
        self.runs = experiment(self.runs, {"a": ["A.", "RR"], "b": ["..", "A."]}) / "a"
        (condition,) = self.report()["conditions"]
        self.assert_has(condition, planned=4, missing=1)

    def test_a_folder_named_twice_counts_once(self):
        experiment(self.runs, {"a": ["A", "."]})
        (condition,) = self.report(self.runs / "a/../a")["conditions"]
        self.assert_has(condition, accepted=1, missing=1)

    def test_own_tests_and_the_tests_that_fail_most(self):
        graded(self.runs / "ann", False, failing=["T.x", "T.y"])
        graded(self.runs / "bo", False, failing=["T.y"], green=False)
        graded(self.runs / "cy", False, failing=["T.y"], green=None)
        graded(self.runs / "di", True)
        report = self.report()
        self.assert_has(report["conditions"][0], own_tests_on_rejected={"green": 1, "ran": 2})
        self.assert_has(report["failing_tests"][0], test="T.y", failed=3, ran=4)


class Costs(SavedRunsCase):
    def test_every_try_of_every_attempt_is_paid_for(self):
        experiment(self.runs, {"a": ["AR", "A?"]})
        earlier = {"stop": "failed", "seconds": 5, "tokens": TOKENS, "cost": 1}
        edit(self.runs / "a/t1/1/attempt.json", earlier_tries=[earlier])
        (condition,) = self.report()["conditions"]
        self.assert_has(condition, cost=3, cost_per_accepted=1.5, seconds=45)
        self.assert_has(condition["tokens"], input=5000, cached=500, reasoning=0)

    def test_unknown_is_never_zero(self):
        experiment(self.runs, {"a": ["AA"], "b": ["RR"]})
        edit(self.runs / "a/t1/1/attempt.json", cost=None, tokens=TOKENS | {"cached": None})
        some, none_accepted = self.report()["conditions"]
        self.assert_has(some, cost=None, cost_per_accepted=None)
        self.assert_has(some["tokens"], input=2000, cached=None)
        self.assert_has(some["at_least"], cost=0.5, cost_per_accepted=0.25)
        self.assert_has(none_accepted, cost=1, cost_per_accepted=None)
        self.assertIn("at least 0.25", self.call("report", self.runs).out)

    def test_an_attempt_that_was_interrupted_has_cost_something(self):
        experiment(self.runs, {"a": ["A."]})
        self.assert_has(self.report()["conditions"][0], cost=0.5)
        (self.runs / "a/t1/.2").mkdir()
        [condition] = self.report()["conditions"]
        self.assertEqual((condition["cost"], condition["at_least"]["cost"]), (None, 0.5))


class Pooling(SavedRunsCase):
    def test_versions_of_a_task_are_refused(self):
        experiment(self.runs, {"a": ["A"], "b": ["A"]})
        for key in ("task_sha256", "baseline_sha256"):
            graded(self.runs / "b/t1/1", True, **{key: "c" * 64})
            result = self.call("report", self.runs, status=2)
            self.assertRegex(result.err, "t1 come from 2 versions.*rescore")
            self.assertEqual(result.out, "")

    def test_only_the_decision_says_which_version_it_is(self):
        experiment(self.runs, {"a": ["AA"]})
        edit(self.runs / "a/t1/1/attempt.json", task_sha256="old")
        self.assert_has(self.report()["conditions"][0], accepted=2)

    def test_factories_and_protections_are_stated(self):
        graded(self.runs / "ann", True)
        graded(self.runs / "bo", True, factory_sha256="c", isolated=True, sandbox="bwrap")
        notes = " ".join(self.report()["notes"])
        self.assertIn("2 versions of the factory", notes)
        self.assertIn("no sandbox (1 verdict); isolated and sandboxed (bwrap) (1 verdict)", notes)

    def test_attempts_that_ended_early_are_stated(self):
        for repeat, stop in enumerate(["final", "failed", "failed", "timeout"], 1):
            attempted(self.runs / str(repeat), False, repeat=repeat, stop=stop)
        said = "Graded as they stood: 2 attempts ended with an error; 1 attempt ran out of time."
        self.assertIn(said, self.report()["notes"])

    def test_a_failed_pin_is_not_the_builders_fault(self):
        graded(self.runs / "ann", True)
        graded(self.runs / "bo", False, checks={"pin": {"passed": False}}, task_sha256="old")
        report = self.report()
        self.assert_has(report["conditions"][0], n=1, rate=1, rejected=0, not_measured=1)
        self.assert_has(report["submissions"][1], decision="NOT MEASURED", score=None)

    def test_different_requests_are_split_and_are_no_pass_rate(self):
        for number, request in enumerate("xyzz"):
            attempted(self.runs / f"run-{number}", number < 2, request_sha256=request * 64)
        report = self.report()
        counted = [(one["n"], one["accepted"], one["rejected"]) for one in report["conditions"]]
        self.assertEqual(counted, [(1, 1, 0), (1, 1, 0), (1, 0, 2)])
        self.assertRegex(" ".join(report["notes"]), "different requests.*Too few tasks")

    def test_a_plan_still_adds_up_when_one_request_differs(self):
        experiment(self.runs, {"a": ["AA.", "RRR"]})
        edit(self.runs / "a/t1/2/attempt.json", request_sha256="other")
        planned = {one["name"]: one["planned"] for one in self.report()["conditions"]}
        self.assertEqual(planned, {"a": 4, "a (request bbbbbbbb)": 1, "a (request other)": 1})

    def test_two_experiments_pool_only_what_is_alike(self):
        experiment(self.runs / "one", {"a": ["A", "A"]})
        experiment(self.runs / "two", {"a": ["R", "A"]})
        self.assertEqual([one["k"] for one in self.report()["conditions"]], [1.5])
        edit(self.runs / "two/plan.json", conditions=[{"name": "a", "effort": "high"}])
        self.assertEqual(
            [one["name"] for one in self.report()["conditions"]], ["a (one)", "a (two)"]
        )
        experiment(self.runs / "two", {"a": ["R", "A"]}, request_sha256="other")
        self.assertEqual([one["k"] for one in self.report()["conditions"]], [2, 1])

    def test_loose_attempts_pool_whatever_each_task_allows(self):
        for task, end in {"t1": "--allow 'make a' --json", "t2": "--json"}.items():
            command = f"factorykit agent --one-shot {end}"
            attempted(self.runs / task, True, task=task, agent="builtin", command=command)
        self.assertEqual([one["n"] for one in self.report()["conditions"]], [2])

    def test_a_script_and_a_model_are_never_pooled(self):
        attempted(self.runs / "one", True, label="scripted")
        attempted(self.runs / "two", False, model="small")
        self.assertEqual([one["label"] for one in self.report()["conditions"]], ["scripted", None])


class Comparisons(SavedRunsCase):
    def test_only_common_tasks_count(self):
        experiment(self.runs, {"a": "RRRRRRR", "b": "AAAAAA?"})
        (pair,) = self.report()["comparisons"]
        self.assert_has(pair, first="b", tasks=6, difference=1, p_corrected=2 / 64, differ=True)
        self.assertIn("b did better than a", self.call("report", self.runs).out)

    def test_more_comparisons_ask_for_more_evidence(self):
        experiment(self.runs, {"a": "RRRRRR", "b": "AAAAAA", "c": "AAARRR"})
        pair = self.report()["comparisons"][0]
        self.assert_has(pair, p=2 / 64, p_corrected=6 / 64, differ=False)
        self.assertEqual(pair["words"], "the data cannot tell b and a apart")
        self.assertIn("cannot tell any two", self.call("report", self.runs).out)

    def test_half_the_width_takes_four_times_the_tasks(self):
        experiment(self.runs, {"a": "RA", "b": "AR"})
        for precision, needed in [(0.1, 385), (0.05, 1537)]:
            pair = self.report("--precision", precision)["comparisons"][0]
            self.assert_has(pair, tasks_needed=needed)


class Damage(SavedRunsCase):
    def test_each_kind_of_record_is_named_and_the_plan_adds_up(self):
        experiment(self.runs, {"a": ["AA", "AR"]})
        for name, accepted in [("decision.json", 2), ("attempt.json", 2), ("trace.json", 3)]:
            path = self.runs / "a/t1/1" / name
            whole = path.read_bytes()
            for data in (whole[:40], b"", b"[]", b"\xff\x00\xfe", b'{"format": 1}', b"[" * 10**5):
                with self.subTest(name=name, data=data[:20]):
                    path.write_bytes(data)
                    report = self.report("--html", self.tmp / "page.html", status=1)
                    (damage,) = report["damaged"]
                    self.assertIn(str(path), damage)
                    (condition,) = report["conditions"]
                    self.assert_has(condition, accepted=accepted, not_measured=3 - accepted)
                    self.assert_has(condition, rejected=1, missing=0, planned=4)
            path.write_bytes(whole)

    def test_no_value_of_any_key_stops_the_report(self):
        run = experiment(self.runs, {"a": ["R"], "b": ["A"]}) / "a/t1/1"
        for path in [self.runs / "plan.json", *run.glob("*.json")]:
            record = json.loads(path.read_text())
            for key in record:
                for value in (None, [None], {"input": "x"}, float("nan")):
                    save(path, record | {key: value})
                    with self.subTest(name=path.name, key=key, value=value):
                        result = self.call("report", self.runs, "--html", "-", status=(0, 1))
                        self.assertIn("b/t1/1: accepted", result.out)
            save(path, record)

    def test_a_damaged_plan_leaves_the_attempts(self):
        experiment(self.runs, {"a": ["A.", "RR"]})
        edit(self.runs / "plan.json", repeats=10**12)
        report = self.report(status=1)
        self.assertIn("plan.json", report["damaged"][0])
        self.assert_has(report["conditions"][0], n=2, k=1, planned=None)

    def test_lost_records(self):
        experiment(self.runs, {"a": ["AAA"]})
        (self.runs / "a/t1/3/trace.json").unlink()
        (self.runs / "a/t1/1/decision.json").unlink()
        (self.runs / "a/t1/2/attempt.json").unlink()
        report = self.report(status=1)
        self.assertEqual(len(report["damaged"]), 3)
        self.assert_has(report["conditions"][0], accepted=1, not_measured=1, missing=1)

    @unittest.skipUnless(hasattr(os, "mkfifo"), "needs named pipes")
    def test_a_pipe_is_not_opened(self):
        (self.runs / "ann").mkdir(parents=True)
        os.mkfifo(self.runs / "ann/decision.json")
        self.assertEqual(len(self.report(status=1)["damaged"]), 1)

    def test_a_candidates_files_are_not_records(self):
        experiment(graded(self.runs / "ann", False) / "candidate", {"a": ["A."]})
        self.assertEqual([one["accepted"] for one in self.report()["conditions"]], [0])

    def test_records_saved_by_an_editor(self):
        experiment(self.runs, {"a": ["AR"]})
        clean = self.report()
        for path in self.runs.rglob("*.json"):
            path.write_bytes(f"{path.read_text()}\r\n".encode("utf-16"))
        self.assertEqual(self.report(), clean)

    def test_nothing_to_report(self):
        self.assertIn("no such folder", self.call("report", self.runs, status=2).err)
        self.assertIn("no saved run", self.call("report", self.root, status=2).err)


class RealRuns(SavedRunsCase):
    def test_a_class_after_rescoring_needs_no_task_set(self):
        self.task(SUITE.replace("double(3), 6", "double(2), 4"))
        for name, code in {"ann": RIGHT, "bo": WRONG}.items():
            self.grade(code)
            shutil.copytree(self.run_dir, self.runs / name)
        self.task()
        self.call("rescore", self.runs, "--sandbox", "none")
        result = kit("report", "runs", cwd=self.tmp)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(
            result.stdout, r"bo +REJECT +0.00 +1.00 +2/3 tests passed +Double.test_three"
        )

    def test_what_run_writes(self):
        self.task(builder_tests=[])
        agent = f"{shlex.quote(sys.executable)} -c pass"
        flags = ["--agent", agent, "--label", "scripted", "--sandbox", "none", "--out", self.runs]
        self.assertEqual(kit("run", *flags, cwd=self.root).returncode, 1)
        (condition,) = self.report()["conditions"]
        self.assert_has(condition, label="scripted", planned=1, rejected=1, missing=0, cost=None)
        self.assertIn("Make double() return twice", self.call("show", self.runs).out)
