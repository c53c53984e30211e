"""The queue's rules, on both databases."""

import asyncio
import contextlib
import io
import sqlite3
import tarfile
from datetime import timedelta

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import Session, SQLModel, select

from benchfleet_coordinator.results.ingest import Ingest
from benchfleet_coordinator.scheduling.queue import claim_jobs
from benchfleet_coordinator.scheduling.requirements import AgentRequirements, Priority
from benchfleet_coordinator.store import agents, attempts, backup, lifecycle, repositories, tokens
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.retention import Pruner
from benchfleet_coordinator.store.tables.core import Attempt, Event, Job, Run
from benchfleet_shared.errors import ConflictError, ForbiddenError, InputError
from benchfleet_shared.model.states import Role, State
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.jobs_pb2 import EXECUTOR_PROCESS, Plan

TERMS = lifecycle.LeasePolicy(timedelta(seconds=30), max_attempts=2)
START = now()
LATER = START + timedelta(seconds=31)


class World:
    """Two agents and one queued job."""

    def __init__(self, url, folder):
        self.url, self.database = url, Database(url)
        self.engine = self.database.engine.execution_options(writes=True)
        self.blobs = Blobs(folder / "blobs")
        self.write(self._populate)

    def _populate(self, session):
        join = tokens.create(session, "join", Role.JOIN, "", START)
        self.agents = [
            agents.join(session, join, name, name, START - TERMS.lease).id for name in "ab"
        ]
        hello = pb.Hello(executors=[EXECUTOR_PROCESS])
        self.links = {e: agents.connect(session, e, hello, TERMS, START) for e in self.agents}
        self.run, self.job = self.queue(session, "r")

    def queue(self, session, name, priority=Priority.AWAITED, at=START):
        queue = session.merge(AgentRequirements(name, [], trusted=True, priority=priority).queue())
        run = Run(
            repository_id=repositories.add(session, name, f"/{name}", START).id,
            **dict.fromkeys(["suite", "head_sha", "head_ref", "base_ref", "submitted_by"], "x"),
            trusted=True,
            inputs={},
            caveats=[],
            state=State.QUEUED,
        )
        job = Job(
            run_id=run.id, queue_id=queue.id, cell={}, plan=Plan(sides=[{}]), state=State.QUEUED
        )
        lifecycle.enqueue(session, run, [job], at)
        return run, job

    def write(self, change, *arguments):
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            return change(session, *arguments)

    def claim(self, at=START):
        self.write(agents.renew_leases, dict.fromkeys(self.agents, ()), TERMS.lease, at)
        [claim] = self.write(claim_jobs, self.links, TERMS, at)
        return claim.attempt

    def report(self, attempt, first_event, *events, agent_id=None):
        request = pb.ReportRequest(attempt_id=attempt.id, first_event=first_event, events=events)
        ingest = Ingest(self.database, self.blobs, TERMS, 1 << 20)
        return asyncio.run(ingest.report(agent_id or attempt.agent_id, request))

    def log(self, attempt):
        async def read():
            chunks = await self.database.read(attempts.chunks, attempt.id, attempts.LOG)
            return b"".join([await self.blobs.get(chunk.blob_key) for chunk in chunks])

        return asyncio.run(read())

    def history(self):
        return self.write(
            lambda session: session.exec(select(Event.state).order_by(Event.id)).all()
        )


@pytest.fixture
def world(database_url, tmp_path):
    world = World(database_url, tmp_path)
    yield world
    world.database.close()


def log(data):
    return pb.AttemptEvent(log=data)


MEASURED = pb.AttemptEvent(outcome=pb.Outcome(ending=pb.ENDING_MEASURED))


def test_the_migrations_build_the_schema_that_the_code_expects(world):
    with world.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_the_database_itself_refuses_a_second_live_attempt(world):
    live = world.claim()
    [other] = set(world.agents) - {live.agent_id}
    second = Attempt(**live.model_dump() | {"id": "x", "number": 2, "agent_id": other})
    with pytest.raises(sa.exc.IntegrityError):
        world.write(Session.add, second)


def test_repeated_and_overlapping_reports_are_stored_once(world):
    attempt = world.claim()
    assert world.report(attempt, 0, log(b"a"), log(b"b")) == 2
    assert world.report(attempt, 0, log(b"a")) == 2
    assert world.report(attempt, 5, log(b"too early")) == 2
    assert world.report(attempt, 1, log(b"b"), log(b"c"), MEASURED) == 4
    assert world.report(attempt, 3, MEASURED) == 4
    assert world.log(attempt) == b"abc"
    assert world.history() == ["queued", "running", "succeeded"]


def test_no_text_of_an_agents_is_beyond_the_database(world):
    attempt = world.claim()
    world.write(agents.renew_leases, {attempt.agent_id: ["a\0b"]}, TERMS.lease, START)
    outcome = pb.Outcome(ending=pb.ENDING_INTERRUPTED, failure={"message": "a\0b"})
    world.report(attempt, 0, pb.AttemptEvent(outcome=outcome))
    assert world.history() == ["queued", "running", "queued"]


def test_an_agent_is_held_to_the_number_of_artifacts(world, monkeypatch):
    monkeypatch.setattr("benchfleet_coordinator.results.ingest.MAX_ARTIFACTS", 2)
    attempt = world.claim()
    files = [pb.AttemptEvent(artifact={"path": f"head/{name}"}) for name in "abc"]
    assert world.report(attempt, 0, *files[:2]) == 2
    with pytest.raises(InputError, match="up to 2 artifacts"):
        world.report(attempt, 2, files[2])


def test_a_backup_tells_a_blob_that_is_pruned_meanwhile_from_a_lost_one(world, tmp_path):
    attempt = world.claim()
    for number, path in enumerate(["head/first", "head/lost"]):
        world.report(attempt, number, pb.AttemptEvent(artifact={"path": path, "data": b"x"}))
    world.report(attempt, 2, log(b"a"))
    world.report(attempt, 3, log(b"b"), MEASURED)

    async def back_up():
        parts = backup.write(world.database.engine, world.blobs, tmp_path)
        first = await anext(parts)  # By then it has its snapshot.
        await Pruner(world.database, world.blobs, timedelta(0), logs=True).prune()
        await world.blobs.delete(f"{attempt.id}/1-2.0")
        return [first, *[each async for each in parts]]

    parts = asyncio.run(back_up())
    assert [each.lost_blob for each in parts if each.lost_blob] == [f"{attempt.id}/1-2.0"]
    with tarfile.open(fileobj=io.BytesIO(b"".join(each.data for each in parts))) as tar:
        (tmp_path / "copy.db").write_bytes(tar.extractfile(backup.DATABASE).read())
    with contextlib.closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        kept = copy.execute("SELECT path, log_pruned FROM chunks, attempts ORDER BY path")
        assert kept.fetchall() == [("head/first", 1), ("head/lost", 1)]


def test_a_result_from_an_expired_attempt_is_refused(world):
    stale = world.claim()
    world.write(lifecycle.expire_leases, TERMS, LATER)
    assert world.claim(LATER).agent_id != stale.agent_id
    with pytest.raises(ConflictError):
        world.report(stale, 0, MEASURED)
    assert world.history() == ["queued", "running", "queued", "running"]


def test_a_job_that_waits_for_another_agent_does_not_hold_up_its_queue(world):
    lost = world.claim()
    world.write(lifecycle.expire_leases, TERMS, LATER)
    world.write(agents.renew_leases, dict.fromkeys(world.agents, ()), TERMS.lease, LATER)
    only_the_loser = {lost.agent_id: world.links[lost.agent_id]}
    assert world.write(claim_jobs, only_the_loser, TERMS, LATER) == []

    _, second = world.write(world.queue, "r", Priority.AWAITED, LATER)
    [claim] = world.write(claim_jobs, only_the_loser, TERMS, LATER)
    assert claim.job.id == second.id
    world.report(claim.attempt, 0, MEASURED)
    assert world.claim(LATER).job_id == lost.job_id


def test_an_agent_cannot_write_to_or_renew_anothers_attempt(world):
    attempt = world.claim()
    [other] = set(world.agents) - {attempt.agent_id}
    with pytest.raises(ForbiddenError):
        world.report(attempt, 0, MEASURED, agent_id=other)
    world.write(agents.renew_leases, {other: [attempt.id]}, TERMS.lease, LATER)
    assert world.write(lifecycle.expire_leases, TERMS, LATER)


def test_a_heartbeat_that_names_the_attempt_keeps_its_lease(world):
    attempt = world.claim()
    world.write(agents.renew_leases, {attempt.agent_id: [attempt.id]}, TERMS.lease, LATER)
    assert not world.write(lifecycle.expire_leases, TERMS, LATER)


def test_a_cancelled_job_whose_agent_is_lost_is_not_queued_again(world):
    world.claim()
    world.write(
        lambda session: lifecycle.cancel(session, session.get(Run, world.run.id), "x", START)
    )
    world.write(lifecycle.expire_leases, TERMS, LATER)
    assert world.history()[-1] == "cancelled"


@pytest.mark.parametrize("path", ["", "head", "/etc/passwd", "head/../../x", "other/x"])
def test_an_artifact_must_lie_under_its_side(world, path):
    with pytest.raises(InputError):
        world.report(world.claim(), 0, pb.AttemptEvent(artifact=pb.ArtifactChunk(path=path)))


@pytest.mark.parametrize(
    ("jobs", "run"),
    [
        ("queued queued", "queued"),
        ("queued succeeded", "running"),
        ("succeeded timed-out", "timed-out"),
        ("failed timed-out succeeded", "failed"),
    ],
)
def test_a_runs_state_follows_from_its_jobs(jobs, run):
    assert lifecycle.state_of_run([State(each) for each in jobs.split()]) == run


def order_served(world, waiting, at=START):
    """`waiting` holds a repository and a priority for each job, oldest first."""
    world.write(
        lambda session: lifecycle.cancel(session, session.get(Run, world.run.id), "", START)
    )
    tick = timedelta(milliseconds=1)
    jobs = [
        world.write(world.queue, *each, START + n * tick)[1].id for n, each in enumerate(waiting)
    ]
    served = []
    for n in range(len(waiting)):
        world.write(agents.renew_leases, dict.fromkeys(world.agents, ()), TERMS.lease, at)
        [claim] = world.write(claim_jobs, world.links, TERMS, at + (100 + n) * tick)
        world.report(claim.attempt, 0, pb.AttemptEvent(outcome={"ending": pb.ENDING_MEASURED}))
        served.append(jobs.index(claim.job.id))
    return served


def test_pull_requests_go_before_pushes_and_those_before_scheduled_work(world):
    waiting = [("a", Priority.SCHEDULED), ("b", Priority.BRANCH), ("a", Priority.AWAITED)]
    assert order_served(world, waiting) == [2, 1, 0]


def test_repositories_take_turns(world):
    waiting = [(name, Priority.AWAITED) for name in "aaaabbc"]
    assert order_served(world, waiting) == [0, 4, 6, 1, 5, 2, 3]


def test_one_repositorys_pull_requests_do_not_starve_anothers_schedule(world):
    waiting = [("a", Priority.AWAITED)] * 3 + [("b", Priority.SCHEDULED)] * 2
    assert order_served(world, waiting, at=START + timedelta(hours=2)) == [0, 3, 1, 2, 4]


def test_coordinators_that_claim_at_once_never_share_a_job(world):
    others = [Database(world.url) for _ in range(4)]

    async def all_at_once():
        return await asyncio.gather(
            *(e.write(claim_jobs, world.links, TERMS, START) for e in others)
        )

    assert sorted(map(len, asyncio.run(all_at_once()))) == [0, 0, 0, 1]
    for each in others:
        each.close()


def test_only_an_agents_newest_stream_counts(world):
    stale, hello = dict(world.links), pb.Hello(executors=[EXECUTOR_PROCESS])
    for agent_id, link_id in stale.items():
        world.links[agent_id] = world.write(agents.connect, agent_id, hello, TERMS, START)
        world.write(agents.note_disconnected, agent_id, link_id)
    assert not world.write(claim_jobs, stale, TERMS, START)
    assert world.write(claim_jobs, world.links, TERMS, START)


def test_an_agent_that_came_for_one_job_gets_one_and_is_forgotten_if_it_vanishes(world):
    once = world.agents[0]
    hello = pb.Hello(executors=[EXECUTOR_PROCESS], once=True)
    links = {once: world.write(agents.connect, once, hello, TERMS, START)}
    world.write(world.queue, "r")
    [claim] = world.write(claim_jobs, links, TERMS, START)
    world.report(claim.attempt, 0, pb.AttemptEvent(outcome={"ending": pb.ENDING_MEASURED}))
    assert not world.write(claim_jobs, links, TERMS, START)

    world.write(agents.remove_vanished, TERMS, START + timedelta(hours=2))
    assert [each.name for each in world.write(agents.listed)] == ["b"]
