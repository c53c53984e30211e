"""With 100,000 jobs queued: `benchctl runs list` while agents work, and the time of a claim.

python -m benchmarks.long_queue
"""

import asyncio
import contextlib
import os
import statistics
import tempfile
import time
import timeit
from datetime import timedelta
from pathlib import Path

from sqlmodel import Session, insert

from benchfleet_agent.daemon.hardware import describe_hardware
from benchfleet_coordinator.scheduling.queue import claim_jobs
from benchfleet_coordinator.scheduling.requirements import AgentRequirements
from benchfleet_coordinator.store import agents, lifecycle, repositories, runs, tokens
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Attempt, Job, Result, Run
from benchfleet_shared.git.command import OWN_IDENTITY
from benchfleet_shared.model.states import Role, State
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.jobs_pb2 import EXECUTOR_PROCESS, Plan
from benchmarks.overhead import compile_programs
from tests.support.programs import Fleet, until
from tests.support.repos import ONCE, Repo
from tests.support.services import HAS_POSTGRES, Postgres
from tests.support.store import connect

QUEUED, AGENTS, LISTINGS, CLAIMS = 100_000, 4, 15, 60
HELLO = pb.Hello(
    min_protocol=1, max_protocol=1, hardware=describe_hardware(), executors=[EXECUTOR_PROCESS]
)
TERMS = lifecycle.LeasePolicy(timedelta(hours=1), 3)


def copy_run(session: Session, run_id: str, count: int) -> None:
    """Queue copies of a run with one job, each a moment after the last."""
    run = session.get_one(Run, run_id).model_dump()
    job = runs.jobs_of(session, run_id)[0].model_dump()
    times = {f"{n:012x}": now() - timedelta(milliseconds=count - n) for n in range(count)}
    session.exec(insert(Run), params=[run | {"id": e, "created_at": at} for e, at in times.items()])
    jobs = [job | {"id": each, "run_id": each, "ready_at": at} for each, at in times.items()]
    session.exec(insert(Job), params=jobs)


def listing_times(fleet: Fleet) -> None:
    run_id = fleet.submit(Repo(fleet.folder / "repo").with_change(measure=ONCE))
    url = f"sqlite:///{fleet.coordinator.data_dir}/benchfleet.db"
    with contextlib.closing(Database(url)) as database:
        asyncio.run(database.write(copy_run, run_id, QUEUED))
    for number in range(AGENTS):
        fleet.start_agent(f"a{number}", "--share-machine")

    def finished() -> int:
        return fleet.sql("SELECT count(*) FROM results")[0][0]

    def times(call) -> str:
        seconds = sorted(timeit.repeat(call, number=1, repeat=LISTINGS))
        return f"{statistics.median(seconds) * 1e3:.0f} ms, slowest {seconds[-1] * 1e3:.0f} ms"

    until(lambda: finished() > AGENTS)
    before = finished()
    print(f"benchctl runs list: {times(lambda: fleet.ctl('runs', 'list', '--json').json)}")
    print(f"  its gRPC call: {times(fleet.client.runs)}")
    print(f"  {finished() - before} jobs ended meanwhile", flush=True)


def fill(session: Session, jobs: int) -> dict[str, str]:
    """A run for each job, as a busy fleet has. Returns one agent's link."""
    join = tokens.create(session, "join", Role.JOIN, "", now())
    agent = agents.join(session, join, "a", "credential", now())
    link = connect(session, agent.id, HELLO, TERMS, now())
    queue = session.merge(AgentRequirements("r", [], trusted=True).queue())
    texts = dict.fromkeys(["suite", "head_sha", "head_ref", "base_ref", "submitted_by"], "x")
    run = Run(
        **texts,
        repository_id=repositories.add(session, "r", "/r", now()).id,
        state=State.QUEUED,
        trusted=True,
        inputs={},
        caveats=[],
        created_at=now(),
    ).model_dump()
    job = Job(queue_id=queue.id, cell={}, plan=Plan(), state=State.QUEUED).model_dump()
    session.flush()
    ids = [f"{number:012x}" for number in range(jobs)]
    session.exec(insert(Run), params=[run | {"id": each} for each in ids])
    session.exec(insert(Job), params=[job | {"id": e, "run_id": e, "ready_at": now()} for e in ids])
    return {agent.id: link}


def finish(session: Session, attempt: Attempt) -> None:
    result = Result(job_id=attempt.job_id, outcome=pb.Outcome(ending=pb.ENDING_MEASURED))
    lifecycle.finish_attempt(session, session.get_one(Attempt, attempt.id), result, TERMS, now())


async def claim_times(name: str, urls: list[str]) -> None:
    """In turns, so that both meet the same machine."""
    databases = [Database(url) for url in urls]
    links = [
        await each.write(fill, jobs) for each, jobs in zip(databases, (100, QUEUED), strict=True)
    ]
    seconds: list[list[float]] = [[], []]
    for _ in range(CLAIMS):
        for database, link, own in zip(databases, links, seconds, strict=True):
            started = time.perf_counter()
            [claim] = await database.write(claim_jobs, link, TERMS, now())
            own.append(time.perf_counter() - started)
            await database.write(finish, claim.attempt)
    few, many = (statistics.median(each) * 1e3 for each in seconds)
    print(f"a claim on {name}: {few:.1f} ms with 100 queued, {many:.1f} ms with 100,000")
    for database in databases:
        database.close()


def main() -> None:
    compile_programs()
    os.environ.update(OWN_IDENTITY)
    with tempfile.TemporaryDirectory() as folder:
        with Fleet(Path(folder), "--http-listen=127.0.0.1:0") as fleet:
            listing_times(fleet)
        asyncio.run(claim_times("SQLite", [f"sqlite:///{folder}/{each}.db" for each in "ab"]))
    if HAS_POSTGRES:
        with Postgres() as postgres:
            asyncio.run(claim_times("PostgreSQL", [postgres.new_database() for _ in "ab"]))


if __name__ == "__main__":
    main()
