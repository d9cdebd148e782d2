"""Working attempts off, each from wherever an earlier command left it, and when to stop."""

from __future__ import annotations

import re
import signal
import threading
import time
from collections import Counter
from typing import cast

from factorykit.base.core import changes, groups
from factorykit.base.terminal import listing, tell, warn_once
from factorykit.experiments import checks, endings, planning
from factorykit.experiments.credentials import Credentials
from factorykit.experiments.tries import Assignment, Watch
from factorykit.judging import batches
from factorykit.runs import drafts, plans

MAX_FAILURES_IN_A_ROW = 3


class Schedule:
    def __init__(self, planned: list[plans.Slot], ceiling: float | None) -> None:
        self.planned = planned
        self.ceiling = ceiling
        self.decided: dict[plans.Slot, drafts.Standing] = {}
        self.lock = threading.Lock()
        self.counts: Counter[str] = Counter()
        self.to_do = self.failures = 0
        self.busy: list[Assignment] = []  # another command is at them
        self.halted = ""  # why no agent starts

    def standing(self, slot: plans.Slot) -> drafts.Standing:
        standing = self.decided.get(slot) or drafts.AttemptDraft(slot).standing()
        if standing.is_decided:
            self.decided[slot] = standing
        return standing

    def run(self, jobs: list[Assignment], width: int) -> None:
        """Ctrl-C and SIGTERM alike end the agents and the tests, and raise KeyboardInterrupt."""
        self.to_do = len(jobs)
        for slot in self.decided:  # a kill may have come just after its verdict
            drafts.AttemptDraft(slot).clear_up()
        usual, ending = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
        signal.signal(signal.SIGINT, ending if callable(ending) else usual)
        try:
            while jobs:
                list(batches.judge_all(jobs, self.work, width))
                jobs, self.busy = self.busy, []  # should that command die, we take over
                time.sleep(0.2 if jobs else 0)
        except SystemExit:
            raise KeyboardInterrupt from None
        finally:
            signal.signal(signal.SIGINT, usual)

    def may_start(self) -> bool:
        if self.ceiling and not self.halted:
            spent = sum(self.standing(slot).cost or 0 for slot in self.planned)
            if round(spent, 10) >= self.ceiling:
                self.halted = f"the cost ceiling of {self.ceiling:g} was reached (raise --max-cost)"
        return not self.halted

    def work(self, job: Assignment, judge: batches.Judge) -> None:
        groups.exit_if_ended()
        draft = drafts.AttemptDraft(job.slot)
        if self.halted and not draft.folder.exists():
            return
        try:
            with draft.claimed() as is_ours:
                if not is_ours:
                    self.busy += [] if self.halted else [job]
                elif draft.is_measured() or self.advance(job, draft, judge):
                    self.note(job)
            draft.clear_up()
        except batches.PutOff:
            tell(f"{job.slot}: its tests did not finish, and will run again at the end")
            raise
        except planning.Outdated as error:
            self.halted = str(error)
        except (OSError, ValueError) as error:  # what the agent left is kept
            cause = Credentials(job.condition.agent).scrub(str(error))[:1000]
            self.count(job, "not judged", f": ERROR - {cause}")

    def advance(self, job: Assignment, draft: drafts.AttemptDraft, judge: batches.Judge) -> bool:
        """Whether it is in its place. Even if no agent may start, what is paid for is graded."""
        planning.require_current(job.plan, job.slot, job.task)
        agent, credentials = job.condition.agent, Credentials(job.condition.agent)
        endings.collect(job, draft, credentials)
        if not draft.awaits_verdict():
            if not self.may_start():
                return False
            try:
                Watch(job, credentials).run()
            finally:  # what an interrupted agent printed and cost is kept too
                endings.collect(job, draft, credentials)
        if draft.awaits_verdict():
            change = changes.read_change(job.task, draft.last_try() / "change")
            record = judge(job.task, change, job.sandbox, True)
            planning.require_current(job.plan, job.slot, job.task)
            for check in cast("dict[str, dict[str, object]]", record["checks"]).values():
                for key in check.keys() & {"output", "messages"}:  # a task may give tests a key
                    check[key] = credentials.for_code().scrub(check[key])
            draft.save_verdict(record, change)
        draft.publish(
            task_sha256=job.task.sha256,
            agent=agent.kind,
            agent_version=plans.entries(job.plan)[job.slot.condition]["agent_version"],
            command=credentials.scrub(agent.shown(job.task)),
            effort=agent.effort,
            label=job.condition.label,
        )
        return True

    def note(self, job: Assignment) -> None:
        result, stop, why, _, unpriced = self.standing(job.slot)
        is_odd = result == "not measured" or stop in ("failed", "cost_limit")
        remark = "" if stop == "final" else f" ({stop})"
        self.count(job, result, remark + (f" - {why[:300]}" if is_odd else ""))
        attempt = plans.read_attempt(job.slot.folder)
        assert attempt
        about = f"in condition {job.slot.condition},"
        if self.ceiling and unpriced:
            warn_once(f"{about} a cost is unknown, so the ceiling cannot be enforced")
        if tools := attempt.get("denied_tools"):
            warn_once(f"{about} the agent was denied permission for {listing(tools)}")
        if hosts := attempt.get("refused_hosts"):
            warn_once(f"{about} the agent was refused access to {listing(hosts)}")
        if is_odd and (attempt["home"] == "fresh" or attempt["task_set_hidden"]):
            errors = endings.last_words((job.slot.folder / drafts.STDERR).read_bytes())
            if stop in ("auth", "not_started") or re.search(endings.NO_FILE, why + errors):
                warn_once(checks.UNSEEN)

    def count(self, job: Assignment, result: str, remark: str) -> None:
        with self.lock:
            self.counts[result] += 1
            self.failures = 0 if result in ("ACCEPT", "REJECT") else self.failures + 1
            if self.failures >= MAX_FAILURES_IN_A_ROW:
                self.halted = self.halted or f"{self.failures} attempts in a row were not measured"
            so_far = ", ".join(f"{count} {name}" for name, count in sorted(self.counts.items()))
            done = sum(self.counts.values())
            tell(f"[{done}/{self.to_do}] {job.slot}: {result}{remark} | {so_far}")
