"""Stores what an agent reports of its attempt: once, and in order."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

import structlog
from sqlmodel import Session

from benchfleet_coordinator.history.mode_changes import mode_change_caveats
from benchfleet_coordinator.history.recording import (
    FinishedJob,
    PreviousPoint,
    Recording,
    previous_point,
    record,
)
from benchfleet_coordinator.results import acceptance
from benchfleet_coordinator.results.fragments import join_fragments
from benchfleet_coordinator.results.named_tests import compared_tests, take_tests
from benchfleet_coordinator.results.verdicts import judge, valid_samples
from benchfleet_coordinator.store import attempts, lifecycle, named_tests
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Attempt, Result, Round
from benchfleet_coordinator.store.wakeups import log_topic, notify_on_commit, run_topic
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.limits import (
    MAX_ARTIFACT_BYTES,
    MAX_ARTIFACT_PATH_BYTES,
    MAX_ARTIFACTS,
    PUBLISHED,
)
from benchfleet_shared.model.samples import Side
from benchfleet_shared.v1 import agent_pb2, jobs_pb2, samples_pb2

log = structlog.get_logger()


@dataclass
class _Batch:
    """Consecutive events, merged so that they cost one blob per file and one transaction."""

    first_event: int
    next_event: int
    files: defaultdict[str, bytearray] = field(default_factory=lambda: defaultdict(bytearray))
    rounds: list[samples_pb2.Round] = field(default_factory=list)
    progress: jobs_pb2.Progress | None = None
    outcome: agent_pb2.Outcome | None = None

    @classmethod
    def of(cls, events: Sequence[agent_pb2.AttemptEvent], first_event: int) -> "_Batch":
        batch = cls(first_event, first_event + len(events))
        for event in events:
            match event.WhichOneof("kind"):
                case "log":
                    batch.files[attempts.LOG] += event.log
                case "artifact":
                    batch.files[_artifact_path(event.artifact.path)] += event.artifact.data
                case "round":
                    batch.rounds.append(event.round)
                case "progress":
                    batch.progress = event.progress
                case "outcome":
                    batch.outcome = event.outcome
        return batch

    @property
    def size(self) -> int:
        return sum(map(len, self.files.values()))

    def blob_key(self, attempt_id: str, index: int) -> str:
        # The same events always give the same key and bytes, so a repeated report is harmless.
        return f"{attempt_id}/{self.first_event}-{self.next_event}.{index}"


class _Measured(NamedTuple):
    """What is read when an attempt ends: its rounds, and what they are compared with."""

    finished: FinishedJob
    rounds: list[samples_pb2.Round]
    previous: PreviousPoint | None
    earlier_tests: named_tests.EarlierTests | None


class _FinalResults(NamedTuple):
    """What is stored when an attempt ends: its verdicts, and its points for the history."""

    result: Result
    recording: Recording | None
    tests: named_tests.PackedTests | None
    measured_at: datetime


class Ingest:
    """The receiver of agents' reports: logs, artifacts, rounds and outcomes."""

    def __init__(
        self, database: Database, blobs: Blobs, policy: lifecycle.LeasePolicy, log_limit_bytes: int
    ) -> None:
        self._database = database
        self._blobs = blobs
        self._lease_policy = policy
        # Agents enforce the limits themselves. This bound only stops one that does not.
        self._max_stored_bytes = 2 * log_limit_bytes + MAX_ARTIFACT_BYTES

    async def report(self, credential_id: str, request: agent_pb2.ReportRequest) -> int:
        """Store the new events, and return the position of the first event that is not stored."""
        attempt = await self._database.read(
            attempts.of_credential, request.attempt_id, credential_id
        )
        already_stored = attempt.next_event - request.first_event
        if already_stored >= len(request.events):
            return attempt.next_event
        attempts.require_live(attempt)
        if already_stored < 0:
            return attempt.next_event
        events = await join_fragments(
            self._blobs, attempt.id, attempt.next_event, request.events[already_stored:]
        )
        batch = _Batch.of(events, attempt.next_event)
        if attempt.stored_bytes + batch.size > self._max_stored_bytes:
            raise InputError("the attempt's log and artifacts are over their limits")
        # Blobs first: a row must never point at one that is not there.
        for index, data in enumerate(batch.files.values()):
            await self._blobs.put(batch.blob_key(attempt.id, index), bytes(data))
        final = (
            await self._final_results(attempt, batch.rounds, batch.outcome)
            if batch.outcome
            else None
        )
        next_event = await self._database.write(
            _store, attempt.id, batch, final, self._lease_policy, now()
        )
        if batch.outcome:
            ending = agent_pb2.Ending.Name(batch.outcome.ending)
            log.info("attempt_finished", attempt=attempt.id, ending=ending)
        return next_event

    async def _final_results(
        self, attempt: Attempt, last_rounds: list[samples_pb2.Round], outcome: agent_pb2.Outcome
    ) -> _FinalResults:
        def read(session: Session) -> _Measured:
            _attempt, job, run, _repository = attempts.with_context(session, attempt.id)
            finished = FinishedJob(run, job, attempt, outcome)
            previous = previous_point(session, finished) if finished.lacks_a_base else None
            earlier_tests = (
                named_tests.of_point(session, run, finished.cell, previous.measured_at)
                if previous and outcome.HasField("head_tests")
                else None
            )
            rounds = [*attempts.rounds(session, attempt.id), *last_rounds]
            if rounds and finished.feeds_series:
                measured = {each.benchmark for each in rounds[0].samples}
                outcome.caveats.extend(mode_change_caveats(session, finished, measured))
            return _Measured(finished, rounds, previous, earlier_tests)

        return await asyncio.to_thread(_conclude, await self._database.read(read))


def _conclude(measured: _Measured) -> _FinalResults:
    finished, rounds, previous, earlier_tests = measured
    job, outcome, measured_at = finished.job, finished.outcome, now()
    samples = valid_samples(rounds)
    recording = (
        record(finished, samples, measured_at) if samples and finished.feeds_series else None
    )
    outcome.ClearField("packages")
    base, head = take_tests(outcome)
    previous, tests = compared_tests(finished, base, head, previous, earlier_tests)
    result = judge(job, rounds, samples, outcome, previous, tests)
    packed = named_tests.PackedTests.of(head) if head and recording else None
    return _FinalResults(result, recording, packed, measured_at)


def _store(
    session: Session,
    attempt_id: str,
    batch: _Batch,
    final: _FinalResults | None,
    policy: lifecycle.LeasePolicy,
    now: datetime,
) -> int:
    attempt, job, run, _repository = attempts.with_context(session, attempt_id)
    if attempt.next_event != batch.first_event:
        return attempt.next_event  # A repeat of this report was stored first.
    attempts.require_live(attempt)
    for index, (path, data) in enumerate(batch.files.items()):
        attempts.append_chunk(
            session, attempt.id, path, len(data), batch.blob_key(attempt.id, index)
        )
        notify_on_commit(session, log_topic(run.id))
    if (
        batch.files.keys() - {attempts.LOG}
        and len(attempts.artifact_sizes(session, attempt.id)) > MAX_ARTIFACTS
    ):
        raise InputError(f"an attempt may have up to {MAX_ARTIFACTS:,} artifacts")
    session.add_all(
        Round(attempt_id=attempt.id, number=each.number, content=each) for each in batch.rounds
    )
    if final and final.recording:
        final.recording.store(session)
        if final.tests:
            cell, entry = final.recording.finished.cell, final.recording.entry
            named_tests.add(session, run, cell, entry.id, final.measured_at, final.tests)
    attempt.next_event = batch.next_event
    attempt.stored_bytes += batch.size
    if batch.progress:
        attempt.progress = batch.progress
        notify_on_commit(session, run_topic(run.id))
    if final:
        acceptance.apply_earlier(session, run, job, final.result, now)
        lifecycle.finish_attempt(session, attempt, final.result, policy, now)
    return attempt.next_event


def _artifact_path(path: str) -> str:
    """Check an artifact's path. Clients save the file under it, so it must not escape a folder."""
    if len(path.encode()) > MAX_ARTIFACT_PATH_BYTES:
        raise InputError(f"an artifact's path may be up to {MAX_ARTIFACT_PATH_BYTES:,} bytes")
    parts = PurePosixPath(path).parts
    if len(parts) < 2 or parts[0] not in (*Side, PUBLISHED) or ".." in parts or "\0" in path:
        raise InputError(f"an artifact's path must lie under base/ or head/, but is {path!r}")
    return path
