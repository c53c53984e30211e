"""A real database with a small fleet in it, for tests that call the store directly."""

import asyncio
from datetime import timedelta

from sqlmodel import Session, select

from benchfleet_coordinator.results.ingest import Ingest
from benchfleet_coordinator.scheduling.queue import claim_jobs
from benchfleet_coordinator.scheduling.requirements import AgentRequirements, Priority
from benchfleet_coordinator.store import agents, attempts, lifecycle, repositories, runs, tokens
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Agent, Event, Job, Run
from benchfleet_shared.model.states import Role, State
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.jobs_pb2 import EXECUTOR_PROCESS, Plan

POLICY = lifecycle.LeasePolicy(timedelta(seconds=30), max_attempts=2)


START = now()


LATER = START + timedelta(seconds=31)


def connect(session, agent_id, hello, policy, at):
    """Returns the id of the agent's new stream."""
    credential_id = session.get_one(Agent, agent_id).token_id
    return agents.connect_all(session, [(credential_id, hello)], policy, at)[0].id


def disconnect(session, agent_id, link_id):
    agents.note_disconnected(session, [agents.Link(link_id, agent_id, "")])


class PopulatedStore:
    """A database and a blob folder, with two connected agents and one queued job."""

    def __init__(self, url, folder):
        self.url = url
        self.database = Database(url)
        self.engine = self.database.engine.execution_options(writes=True)
        self.blobs = Blobs(folder / "blobs")
        self.write(self._populate)

    def _populate(self, session):
        join = tokens.create(session, "join", Role.JOIN, "", START)
        self.agents = [
            agents.join(session, join, name, name, START - POLICY.lease).id for name in "ab"
        ]
        hello = pb.Hello(executors=[EXECUTOR_PROCESS])
        self.connections = {e: connect(session, e, hello, POLICY, START) for e in self.agents}
        self.run, self.job = self.queue(session, "r")

    def queue(self, session, name, priority=Priority.AWAITED, at=START):
        needs = AgentRequirements(name, [], trusted=True, priority=priority)
        queue = runs.add_queue(session, needs.queue())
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
        self.write(agents.renew_leases, dict.fromkeys(self.agents, ()), POLICY.lease, at)
        [claim] = self.write(claim_jobs, self.connections, POLICY, at)
        return claim.attempt

    def report(self, attempt, first_event, *events, agent_id=None):
        request = pb.ReportRequest(attempt_id=attempt.id, first_event=first_event, events=events)
        ingest = Ingest(self.database, self.blobs, POLICY, 1 << 20)
        agent = self.write(Session.get_one, Agent, agent_id or attempt.agent_id)
        return asyncio.run(ingest.report(agent.token_id, request))

    def log(self, attempt):
        async def read():
            chunks = await self.database.read(attempts.chunks, attempt.id, attempts.LOG)
            return b"".join([await self.blobs.get(chunk.blob_key) for chunk in chunks])

        return asyncio.run(read())

    def history(self):
        return self.write(
            lambda session: session.exec(select(Event.state).order_by(Event.id)).all()
        )


def log_event(data):
    return pb.AttemptEvent(log=data)


MEASURED = pb.AttemptEvent(outcome=pb.Outcome(ending=pb.ENDING_MEASURED))
