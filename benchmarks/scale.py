"""A coordinator with 2,000 idle agents; and the time of a claim, by the length of the queue.

python -m benchmarks.scale
"""

import asyncio
import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import grpc
import psutil
from sqlmodel import Session, insert

from benchfleet_agent.daemon.hardware import describe_hardware
from benchfleet_coordinator.scheduling.queue import claim_jobs
from benchfleet_coordinator.scheduling.requirements import AgentRequirements
from benchfleet_coordinator.store import agents, lifecycle, repositories, tokens
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Attempt, Job, Result, Run
from benchfleet_shared.model.states import Role, State
from benchfleet_shared.rpc.channels import COMMON_OPTIONS, bearer
from benchfleet_shared.runtime import daemon
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.agent_pb2_grpc import AgentServiceStub
from benchfleet_shared.v1.jobs_pb2 import EXECUTOR_PROCESS, Plan
from tests.support.programs import Fleet
from tests.support.services import HAS_POSTGRES, Postgres

AGENTS, IDLE_SECONDS, CLAIMS = 2000, 40, 60
HELLO = pb.Hello(
    min_protocol=1, max_protocol=1, hardware=describe_hardware(), executors=[EXECUTOR_PROCESS]
)
TERMS = lifecycle.LeasePolicy(timedelta(hours=1), 3)


async def idle_agent(address: str, token: str, name: str, welcomed: asyncio.Event) -> None:
    """The protocol alone, on a connection of its own."""
    options = [
        *COMMON_OPTIONS,
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.enable_http_proxy", 0),
    ]
    async with grpc.aio.insecure_channel(address, options) as channel:
        stub = AgentServiceStub(channel)
        joined = await stub.Join(pb.JoinRequest(name=name), metadata=bearer(token))
        stream = stub.Attach(metadata=bearer(joined.credential))
        await stream.write(pb.AgentMessage(hello=HELLO))
        seconds = (await stream.read()).welcome.heartbeat_seconds
        welcomed.set()
        while True:
            await asyncio.sleep(seconds)
            await stream.write(pb.AgentMessage(heartbeat=pb.Heartbeat()))


async def idle_fleet(fleet: Fleet) -> None:
    token, tasks = fleet.new_token("join"), []
    for number in range(AGENTS):
        welcomed = asyncio.Event()
        tasks.append(
            asyncio.create_task(idle_agent(fleet.address, token, f"a{number:04}", welcomed))
        )
        await welcomed.wait()
    coordinator = psutil.Process(fleet.coordinator.process.pid)
    coordinator.cpu_percent()
    await asyncio.sleep(IDLE_SECONDS)
    share, memory = coordinator.cpu_percent(), coordinator.memory_info().rss
    online = fleet.sql(
        "SELECT count(*) FROM agents WHERE online_until > :now", now=f"{now():%F %T}"
    )
    assert online == [(AGENTS,)], online
    print(f"{AGENTS:,} idle agents: {memory / 1e6:.0f} MB, {share:.1f}% of a core", flush=True)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def fill(session: Session, jobs: int) -> dict[str, str]:
    """A run for each job, as a busy fleet has. Returns one agent's link."""
    join = tokens.create(session, "join", Role.JOIN, "", now())
    agent = agents.join(session, join, "a", "credential", now())
    link = agents.connect(session, agent.id, HELLO, TERMS, now())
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
        await each.write(fill, jobs) for each, jobs in zip(databases, (100, 100_000), strict=True)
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
    daemon.allow_many_files()
    with tempfile.TemporaryDirectory() as folder:
        with Fleet(Path(folder), "--http-listen=127.0.0.1:0") as fleet:
            asyncio.run(idle_fleet(fleet))
        asyncio.run(claim_times("SQLite", [f"sqlite:///{folder}/{each}.db" for each in "ab"]))
    if HAS_POSTGRES:
        with Postgres() as postgres:
            asyncio.run(claim_times("PostgreSQL", [postgres.new_database() for _ in "ab"]))


if __name__ == "__main__":
    main()
