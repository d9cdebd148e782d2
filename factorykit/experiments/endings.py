"""Once a try has ended: read what its agent printed and left, and say whether it had its chance."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from factorykit import submissions
from factorykit.base.core import trees, views
from factorykit.base.files import write_folder
from factorykit.experiments import agents, homes, planning, tries
from factorykit.experiments.accounts import Account
from factorykit.experiments.credentials import Credentials
from factorykit.experiments.dialects import codex, events, mini
from factorykit.experiments.tries import Assignment
from factorykit.runs import drafts, failures, plans, tokens
from factorykit.runs.shapes import OpenTry
from factorykit.submissions import Candidate

SAVED_BYTES = 500_000_000  # of a file that the program wrote itself
CANNOT_START = r"(?ms)can't open file|sh: 0: |No module named|Cannot find module|^usage:"
CRASH = r"^Traceback \(most recent.*^(?!Assertion)[\w.]+(Error|Exception)\b[^\n]*\Z"
NODES_LAST_LINE = r"Node\.js v[\d.]+\Z"
CRASH += rf"|^(?!Assertion)\w*Error\b.*^{NODES_LAST_LINE}"
NO_FILE = r"(?i)no such file|not found|cannot open|cannot find|no module named|permission denied"
NO_FILE += r"|read-only file system|ENOENT|EACCES|does not exist|can't cd"


def collect(job: Assignment, draft: drafts.AttemptDraft, credentials: Credentials) -> None:
    """Move the last try out of the temp folder, whether it ended just now or in a killed run."""
    history = draft.tries()
    if not history or "scratch" not in history[-1]:
        return
    record, folder, scrub = history[-1], draft.last_try(), credentials.scrub
    scratch = Path(record.pop("scratch"))
    if not scratch.name.startswith(tries.PREFIX):  # it is about to be removed
        raise ValueError(f"{folder} is damaged; move {draft.folder} away to begin it anew")
    tries.unlock(scratch)
    credentials.learn()  # a login that it renewed may have been printed
    output = {name: scrub((folder / name).read_bytes()) for name in (drafts.STDOUT, drafts.STDERR)}
    told = read_account(job, output[drafts.STDOUT], folder / drafts.STDERR, scratch)
    plain = "" if told.understood else last_words(output[drafts.STDOUT])
    note_usage(record, told, job)
    record["final_message"] = told.final_message or plain or None
    if record["stop"] not in failures.UNMEASURED and not scratch.exists():
        record["stop"] = "interrupted"  # on another host, or after a restart
    if record["stop"] not in failures.UNMEASURED:
        change = read_change(job, scratch / "workspace")
        complaint = last_words(output[drafts.STDERR]) if record["exit_status"] else ""
        record["error"] = last_error(complaint or plain) or None if record["exit_status"] else None
        settle(record, told, change, job.condition.agent.kind == "command")
        if not change:
            excuse(record, told, complaint, job, scratch)
        if record["stop"] not in failures.UNMEASURED:
            record["redacted"] = keep_change(job, change, folder / "change", credentials)
    record["error"], record["final_message"] = scrub([record["error"], record["final_message"]])
    draft.close_try(record, scrub(told.steps), told.prompt, output)
    with suppress(RecursionError):
        shutil.rmtree(scratch, ignore_errors=True)


def read_account(job: Assignment, stdout: bytes, stderr: Path, scratch: Path) -> Account:
    kind = job.condition.agent.kind
    if kind == "mini":
        saved = scratch / "trajectory.json"
        is_newer = not saved.exists() or stderr.stat().st_mtime_ns >= saved.stat().st_mtime_ns
        errors = stderr.read_text("utf-8", "replace") if is_newer else ""
        return mini.read(homes.read_small(saved, SAVED_BYTES), errors)
    told = events.read(stdout, is_shell=kind == "command")
    if len(stdout) > tries.SPOOL_BYTES:  # requests may have been left out, so their sum is unknown
        told.usages["left out"] = None
    is_shared = job.condition.home == "shared"
    folder = agents.PRESETS["codex"].settings() if is_shared else scratch / "home/.codex"
    if re.fullmatch(r"[\w-]+", told.session):
        for path in folder.glob(f"sessions/**/rollout-*{told.session}.jsonl"):
            codex.read_session(told, homes.read_small(path, SAVED_BYTES))
    return told


def note_usage(record: OpenTry, told: Account, job: Assignment) -> None:
    if told.understood:
        record["model"] = job.condition.agent.model or told.model
        record["requests"] = len(told.steps)
        record["tool_calls"] = len(told.calls)
    if told.used or told.own_cost:
        record["tokens"] = tokens.recorded(told.used)
        record["cost"], record["cost_source"] = told.cost(job.plan["prices"], record["model"])
    record["denied_tools"] = told.denied_tools


def settle(record: OpenTry, told: Account, change: Candidate, is_shell: bool) -> None:
    """The program's own word counts. Time that went on waiting for a provider is no timeout."""
    if told.stop in failures.PROVIDERS and is_shell:
        plain_runs = re.findall(r"[\w ,.:-]{12,}", told.error or "", re.ASCII)
        words = max(plain_runs, key=len, default=f'"stop": "{told.stop}"').encode()
        if any(words in file.data for file in change.values()):
            return  # its own work printed that
    if told.stop in failures.PROVIDERS or (told.stop and record["stop"] != "timeout"):
        record["stop"] = str(told.stop)
    record["error"] = told.error or record["error"]


def excuse(record: OpenTry, told: Account, complaint: str, job: Assignment, scratch: Path) -> None:
    """An agent that left nothing may never have had its chance. That must not become a REJECT."""
    if told.handicap and record["stop"] not in failures.PROVIDERS:
        record["stop"], record["error"] = "not_started", told.handicap
    if told.steps or record["stop"] not in ("timeout", "failed"):
        return
    error = record["error"] or ""
    named = None if re.match("AssertionError|FAIL|E  ", error) else failures.named_in(error)
    is_broken = re.search(f"{CANNOT_START}|{CRASH}", complaint) and not record["final_message"]
    never_heard = job.condition.agent.kind != "command" or told.understood  # from its model
    if named in failures.PROVIDERS:
        record["stop"] = str(named)
    elif line := unseen_file(complaint, job, scratch):
        record["stop"], record["error"] = "not_started", line
    elif is_broken or never_heard or record["exit_status"] in (126, 127):
        record["stop"] = "not_started"


def unseen_file(complaint: str, job: Assignment, scratch: Path) -> str | None:
    """A line that asks for a file which the user has, and which is no answer to the task."""
    rules = job.enclosure.view(job.task, scratch).rules()
    for line in filter(re.compile(NO_FILE).search, complaint.splitlines()):
        meant = line.replace(str(scratch / "home"), str(Path.home()))
        for name in filter(os.path.exists, re.findall(r"/[^\s'\"`:]+", meant)):
            path = Path(name).resolve()
            holds_runs = (path / plans.PLAN).exists() or path in job.slot.out.parents
            is_hidden = views.access_to(str(path), rules) == views.HIDE
            if is_hidden and not holds_runs and not job.enclosure.gives_away(path):
                return meant
    return None


def last_words(output: bytes) -> str:
    return output[-2000:].decode(errors="replace").strip()


def last_error(text: str) -> str:
    """The last line, with what is indented under it, as JSON or a stack is."""
    if usage := re.search(r"(?sm)^usage:.*?^([^\n]*: error: [^\n]{0,200})", text):
        return usage[1]  # what follows may quote the whole request
    text = re.sub(rf"\s+{NODES_LAST_LINE}", "", text)
    starts = [line.start() for line in re.finditer(r"(?m)^[^\s)\]}]", text)]
    return " ".join(text[max(starts, default=0) :].split())


def read_change(job: Assignment, workspace: Path) -> Candidate:
    """The difference between whole trees, less the added files that the agent left alone."""
    planning.require_current(job.plan, job.slot, job.task)
    if workspace.is_symlink() or workspace.is_file():
        return submissions.refusal("the workspace was replaced by a link or a file")
    files = trees.walk(workspace) if workspace.exists() else {}
    baseline = job.task.baseline_files()
    for name, added in job.condition.files.items():
        if name in files and homes.read_small(files[name], SAVED_BYTES) == added.data:
            del files[name]
            files |= {name: baseline[name]} if name in baseline else {}
    return submissions.tidy(job.task, files, whole=True)


def keep_change(job: Assignment, change: Candidate, folder: Path, known: Credentials) -> list[str]:
    """What is kept is what is graded. Gives the files that differ from what the agent wrote."""

    def without(credentials: Credentials) -> Candidate:
        scrub = credentials.scrub
        return {scrub(name): file._replace(data=scrub(file.data)) for name, file in change.items()}

    kept = without(known.for_code())
    if kept != change:  # what the task's own files hold is no secret
        paths = [job.task.path, *job.task.baseline_files().values()]
        paths += trees.walk(job.task.reference).values() if job.task.reference.is_dir() else []
        texts = [file.data for file in job.task.pinned_files().values()]
        kept = without(known.for_code([*texts, *map(homes.read_small, paths)]))
    shutil.rmtree(folder, ignore_errors=True)
    write_folder(folder, kept)
    return sorted(name for name in kept if kept[name] != change.get(name))
