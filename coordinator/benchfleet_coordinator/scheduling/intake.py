"""Turns a request into a queued run, its commits pinned and its suite planned."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from sqlmodel import Session

from benchfleet_coordinator.scheduling.commits import History
from benchfleet_coordinator.scheduling.requirements import Requirements
from benchfleet_coordinator.store import lifecycle, repositories, runs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables import Job, Queue, Repository, Run
from benchfleet_shared.errors import ConflictError, InputError, NotFoundError, UnavailableError
from benchfleet_shared.git import Git, GitError, Mirror
from benchfleet_shared.plan import Adjustments
from benchfleet_shared.quantities import plural
from benchfleet_shared.states import State
from benchfleet_shared.suite.load import choose_suite, load_suite_file
from benchfleet_shared.suite.model import SUITE_FILE, Suite
from benchfleet_shared.suite.planning import make_plan, resolve_inputs
from benchfleet_shared.v1 import jobs_pb2
from benchfleet_shared.wire import to_message

T = TypeVar("T")
GIT_TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Submission:
    repository: str
    head: str
    base: str | None
    suite: str | None
    inputs: Mapping[str, str]
    adjustments: Adjustments
    suite_file: bytes | None
    submitted_by: str


@dataclass(frozen=True)
class _Base:
    sha: str | None
    ref: str = ""
    caveat: str | None = None


class Intake:
    def __init__(self, database: Database, mirrors: Path) -> None:
        self._database = database
        self._mirrors = Git(mirrors, timeout_seconds=GIT_TIMEOUT_SECONDS)
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    async def add_repository(self, name: str, url: str) -> Repository:
        """Mirror it now, so that a wrong URL is refused by the command that gave it."""
        repositories.check(name, url)
        try:
            await self._in_mirror(url, lambda mirror: None)
        except GitError as error:
            raise InputError(
                f"cannot fetch {url}: {error}; check the URL, and that the coordinator may read it"
            ) from error
        return await self._database.write(repositories.add, name, url, now())

    async def submit(self, submission: Submission) -> Run:
        repository = await self._database.read(repositories.find, submission.repository)

        def draft(mirror: Mirror) -> tuple[Run, Job, Queue]:
            return _draft(submission, repository, History(repository.name, mirror), now())

        try:
            run, job, queue = await self._in_mirror(repository.url, draft)
        except GitError as error:
            raise UnavailableError(
                f"cannot fetch {repository.url}: {error}; try again once the host answers"
            ) from error
        await self._database.write(_enqueue, run, job, queue)
        return run

    async def _in_mirror(self, url: str, work: Callable[[Mirror], T]) -> T:
        lock = self._locks[url]

        def locked() -> T:
            # Held by the thread, which goes on even if the caller hangs up.
            with lock:
                mirror = Mirror(url, self._mirrors)
                mirror.update()
                return work(mirror)

        return await asyncio.to_thread(locked)


def retry(session: Session, run_id: str, submitted_by: str, now: datetime) -> Run:
    """A new run of the same commits and plans; the old one keeps its results."""
    old = runs.find(session, run_id)
    if not old.state.is_final:
        raise ConflictError(f"run {old.id} is still {old.state}; wait for it, or cancel it first")
    repositories.find(session, session.get_one(Repository, old.repository_id).name)
    fresh: dict[str, Any] = {"state": State.QUEUED, "created_at": now}
    kept = old.model_dump(exclude={"id", "finished_at", "submitted_by", *fresh})
    run = Run(**kept, **fresh, submitted_by=submitted_by)
    jobs = [
        Job(run_id=run.id, queue_id=job.queue_id, cell=job.cell, plan=job.plan, **fresh)
        for job in runs.jobs_of(session, old.id)
    ]
    lifecycle.enqueue(session, run, jobs, now)
    return run


def _enqueue(session: Session, run: Run, job: Job, queue: Queue) -> None:
    session.merge(queue)
    lifecycle.enqueue(session, run, [job], run.created_at)


def _draft(
    submission: Submission, repository: Repository, history: History, now: datetime
) -> tuple[Run, Job, Queue]:
    head = history.resolve(submission.head)
    source = submission.suite_file or history.read_file(head, SUITE_FILE)
    if source is None:
        raise NotFoundError(
            f"{submission.head} has no {SUITE_FILE}; write one with `benchctl init`, and push it"
        )
    name, suite = choose_suite(load_suite_file(source), submission.suite)
    inputs = resolve_inputs(suite, submission.inputs)
    calibrating = submission.adjustments.against_itself
    base = _Base(head) if calibrating else _choose_base(submission.base, head, suite, history)
    plan = make_plan(
        name,
        suite,
        repository_url=repository.url,
        head=head,
        base=base.sha,
        inputs=inputs,
        adjustments=submission.adjustments,
    )
    run = Run(
        repository_id=repository.id,
        suite=name,
        state=State.QUEUED,
        head_sha=head,
        head_ref=submission.head,
        base_sha=base.sha,
        base_ref=base.ref,
        trusted=all(history.is_on_a_branch(sha) for sha in (head, base.sha) if sha),
        inputs=inputs,
        caveats=[base.caveat] if base.caveat else [],
        submitted_by=submission.submitted_by,
        created_at=now,
    )
    queue = Requirements(repository.name, list(suite.runs_on.labels), run.trusted).queue()
    job = Job(
        run_id=run.id,
        queue_id=queue.id,
        cell={},
        plan=to_message(plan, jobs_pb2.Plan),
        state=State.QUEUED,
        created_at=now,
    )
    return run, job, queue


def _choose_base(named: str | None, head: str, suite: Suite, history: History) -> _Base:
    if suite.sides == "head":
        return _Base(None)
    if suite.sides != "commits":
        return _Base(head, caveat="The sides are two variants of one commit.")
    if named is not None:
        sha = history.resolve(named)
        ahead, behind = history.ahead_and_behind(head, sha)
        caveat = (
            f"Base has {plural(behind, 'commit')} that head lacks, whose effect counts as head's; "
            "leave base out to compare with the merge base."
        )
        return _Base(sha, named, caveat if ahead and behind else None)
    branch = history.default_branch()
    if branch is None:
        raise InputError("the repository has no default branch; name a base with --base")
    tip = history.resolve(branch)
    base = tip if suite.base == "tip" else history.merge_base(head, tip)
    if base is None:
        raise InputError(f"head shares no history with {branch}; name a base with --base")
    if base != head:
        return _Base(base, branch if base == tip else f"merge base with {branch}")
    if parent := history.parent(head):
        return _Base(parent, "head's parent")
    return _Base(None, caveat="Head is the first commit, so it is measured alone.")
