"""One coordinator with 10,000 idle agents: its memory, its CPU time, and a restart.

python -m benchmarks.idle_agents [--agents N]

The agents are simulated. Each speaks the protocol on a connection of its own.
"""

import argparse
import asyncio
import contextlib
import os
import signal
import tempfile
import time
from pathlib import Path

import grpc
import psutil
from sqlmodel import Session

from benchfleet_agent.daemon.client import RETRY_SECONDS
from benchfleet_agent.daemon.hardware import describe_hardware
from benchfleet_coordinator.store import agents, tokens
from benchfleet_coordinator.store.database import Database, now
from benchfleet_shared.git.command import OWN_IDENTITY
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.addresses import Address
from benchfleet_shared.rpc.channels import Endpoint, bearer
from benchfleet_shared.runtime import daemon
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.agent_pb2_grpc import AgentServiceStub
from benchfleet_shared.v1.jobs_pb2 import EXECUTOR_PROCESS
from tests.support.programs import Fleet
from tests.support.repos import Repo

IDLE_SECONDS = 40
HELLO = pb.Hello(
    min_protocol=1, max_protocol=1, hardware=describe_hardware(), executors=[EXECUTOR_PROCESS]
)


async def idle_agent(address: str, credential: str, connected: set[str]) -> None:
    options = Endpoint(Address.parse(address, "address")).options()
    async with grpc.aio.insecure_channel(address, options) as channel:
        stub = AgentServiceStub(channel)
        while True:
            # A real agent tries twice a second, which 10,000 could not do in this one process.
            stream = stub.Attach(metadata=bearer(credential), wait_for_ready=True)
            with contextlib.suppress(grpc.RpcError, asyncio.InvalidStateError):
                await stream.write(pb.AgentMessage(hello=HELLO))
                if answer := await stream.read():
                    connected.add(credential)
                    ended = asyncio.ensure_future(stream.code())
                    seconds = answer.welcome.idle_heartbeat_seconds
                    while not (await asyncio.wait([ended], timeout=seconds))[0]:
                        await stream.write(pb.AgentMessage(heartbeat=pb.Heartbeat()))
            await asyncio.sleep(RETRY_SECONDS)


def add_agents(session: Session, count: int) -> list[str]:
    """Returns their credentials."""
    join = tokens.create(session, tokens.new_secret(Role.JOIN), Role.JOIN, "", now())
    credentials = [tokens.new_secret(Role.AGENT) for _ in range(count)]
    for number, credential in enumerate(credentials):
        agents.join(session, join, f"a{number:05}", credential, now())
    return credentials


async def measure(fleet: Fleet, count: int) -> None:
    url = f"sqlite:///{fleet.coordinator.data_dir}/benchfleet.db"
    with contextlib.closing(Database(url)) as database:
        credentials = await database.write(add_agents, count)
    # A job that none of them can take, so that the dispatcher has something to think about.
    fleet.submit(Repo(fleet.folder / "repo").with_change(runs_on={"labels": ["absent"]}))
    connected: set[str] = set()

    async def all_connected(title: str) -> None:
        started = time.monotonic()
        while len(connected) < count:
            await asyncio.sleep(0.2)
        peak = psutil.Process(fleet.coordinator.process.pid).memory_info().rss / 1e6
        print(f"{title}: {time.monotonic() - started:.0f} s, {peak:.0f} MB", flush=True)

    tasks = [asyncio.create_task(idle_agent(fleet.address, e, connected)) for e in credentials]
    await all_connected(f"{count:,} agents connect")
    coordinator = psutil.Process(fleet.coordinator.process.pid)
    coordinator.cpu_percent()
    await asyncio.sleep(IDLE_SECONDS)
    share, memory = coordinator.cpu_percent(), coordinator.memory_info().rss
    query = "SELECT count(*) FROM agents WHERE online_until > :now"
    [(online,)] = fleet.sql(query, now=f"{now():%F %T}")
    print(f"{online:,} idle agents: {memory / 1e6:.0f} MB, {share:.0f}% of a core", flush=True)

    def restart() -> None:
        fleet.coordinator.signal(signal.SIGTERM)
        fleet.coordinator.close()
        fleet.start_coordinator()

    connected.clear()
    await asyncio.gather(
        asyncio.to_thread(restart), all_connected("from SIGTERM until all are back")
    )
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--agents", type=int, default=10_000)
    count = parser.parse_args().agents
    daemon.allow_many_files()
    os.environ.update(OWN_IDENTITY)
    with (
        tempfile.TemporaryDirectory() as name,
        Fleet(Path(name), "--http-listen=127.0.0.1:0") as fleet,
    ):
        asyncio.run(measure(fleet, count))


if __name__ == "__main__":
    main()
