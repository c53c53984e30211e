"""Any sequence of changes to runs, jobs and agents, against a model of what each should do."""

import contextlib
from dataclasses import dataclass, field
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from sqlmodel import Session, select

from benchfleet_coordinator.results import ingest
from benchfleet_coordinator.scheduling import planner
from benchfleet_coordinator.scheduling.queue import claim_jobs
from benchfleet_coordinator.scheduling.requirements import AgentRequirements
from benchfleet_coordinator.store import agents, attempts, lifecycle, repositories, runs, tokens
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Attempt, Event, Job, Result, Run
from benchfleet_shared.errors import ConflictError
from benchfleet_shared.model.states import Role, State
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.jobs_pb2 import EXECUTOR_PROCESS, Plan
from tests.support.store import connect, disconnect

pytestmark = pytest.mark.slow

LEASE = timedelta(seconds=30)
QUEUE = AgentRequirements("repository", [], trusted=True)
ENDINGS = {
    pb.ENDING_MEASURED: State.SUCCEEDED,
    pb.ENDING_FAILED: State.FAILED,
    pb.ENDING_TIMED_OUT: State.TIMED_OUT,
    pb.ENDING_INTERRUPTED: None,
}
PICK = st.integers(0, 5)
SUBMISSION = {
    "cells": st.sampled_from([2, 1, 3]),
    "collect": st.booleans(),
    "approval": st.sampled_from([False, False, True]),
    "group": st.sampled_from([None, "a", "b"]),
}
THEN_CLAIM = st.sampled_from([True, True, False])
"""As the dispatcher does after most changes."""


@dataclass(eq=False)
class ModelJob:
    id: str
    collects: bool
    events: list
    ready_at: object
    cancel_requested: bool = False
    tried_by: list = field(default_factory=list)

    @property
    def state(self):
        return self.events[-1]


@dataclass(eq=False)
class ModelRun:
    id: str
    jobs: list
    group: str | None
    unapproved: bool

    @property
    def state(self):
        states = {job.state for job in self.jobs}
        if len(states) == 1:
            return states.pop()
        if not all(state.is_final for state in states):
            return State.RUNNING
        return next(e for e in (State.CANCELLED, State.FAILED, State.TIMED_OUT) if e in states)


@dataclass(eq=False)
class ModelAgent:
    id: str
    assigned_at: object
    link: str | None = None
    online_until: object = None
    drained: bool = False


@dataclass(eq=False)
class ModelAttempt:
    id: str
    job: ModelJob
    agent: ModelAgent
    expires_at: object
    live: bool = True
    events: int = 0


class Model:
    def __init__(self):
        self.now = now()
        self.max_attempts = None
        self.runs, self.agents, self.attempts = [], [], []

    @property
    def jobs(self):
        return [job for run in self.runs for job in run.jobs]

    def live(self, agent=None):
        return [each for each in self.attempts if each.live and agent in (None, each.agent)]

    def enqueue(self, run_id, rows, group, unapproved):
        for older in self.runs:
            if group and older.group == group and not older.state.is_final:
                self.cancel(older)
        state = State.AWAITING_APPROVAL if unapproved else State.QUEUED
        jobs = [ModelJob(e.id, e.collects, [state], None if e.collects else self.now) for e in rows]
        self.runs.append(ModelRun(run_id, jobs, group, unapproved))

    def cancel(self, run):
        for job in run.jobs:
            if not job.state.is_final:
                job.cancel_requested = job.state == State.RUNNING
                job.events.append(State.RUNNING if job.cancel_requested else State.CANCELLED)

    def end(self, attempt, state=None):
        """With no state, it is lost."""
        attempt.live = False
        job = attempt.job
        if state is None and job.cancel_requested:
            state = State.CANCELLED
        elif state is None:
            state = State.QUEUED if len(job.tried_by) < self.max_attempts else State.FAILED
        job.events.append(state)
        for *cells, last in (run.jobs for run in self.runs):
            if last.collects and all(cell.state.is_final for cell in cells):
                last.ready_at = last.ready_at or self.now

    def claim(self):
        """The job that has waited longest goes to the agent that has; to a new one, if any is."""
        waiting = [job for job in self.jobs if job.state == State.QUEUED and job.ready_at]
        waiting.sort(key=lambda job: job.ready_at)
        online = [e for e in self.agents if e.online_until and e.online_until > self.now]
        serving = [agent for agent in online if not agent.drained]
        for agent in sorted(serving, key=lambda each: (each.assigned_at, self.agents.index(each))):
            if not waiting or self.live(agent):
                continue
            job = waiting[0]
            if agent in job.tried_by and set(serving) - set(job.tried_by):
                job = next((each for each in waiting if agent not in each.tried_by), None)
            if job is None:
                continue
            waiting.remove(job)
            job.tried_by.append(agent)
            job.events.append(State.RUNNING)
            agent.assigned_at = self.now
            yield job, agent


class FleetMachine(RuleBasedStateMachine):
    """Each example lives in one transaction, which is then rolled back."""

    def __init__(self, engine):
        super().__init__()
        self.session = Session(engine)
        self.model = Model()
        self.join_token = tokens.create(self.session, "join", Role.JOIN, "", self.model.now)
        self.repository_id = repositories.add(self.session, "repository", "/r", self.model.now).id
        self.joined = 0

    def teardown(self):
        self.session.close()

    def tick(self, seconds=0.001):
        self.model.now += timedelta(seconds=seconds)
        return self.model.now

    @initialize(
        fleet=st.sampled_from([2, 1, 3]),
        max_attempts=st.sampled_from([2, 1]),
        work=st.tuples(*[st.fixed_dictionaries(SUBMISSION)] * 2),
    )
    def begin(self, fleet, max_attempts, work):
        """Start with agents and jobs, since otherwise most examples never reach an attempt."""
        self.policy = lifecycle.LeasePolicy(LEASE, max_attempts)
        self.model.max_attempts = max_attempts
        for _ in range(fleet):
            self.join()
        for each in work:
            self.submit(**each, then_claim=True)

    @precondition(lambda self: len(self.model.agents) < 3)
    @rule()
    def join(self):
        self.joined += 1
        name = f"agent-{self.joined:03}"
        row = agents.join(self.session, self.join_token, name, name, self.tick())
        self.model.agents.append(ModelAgent(row.id, self.model.now))
        self.connect(0, keeps_its_job=True, then_claim=False)

    @precondition(lambda self: self.model.agents)
    @rule(pick=PICK, keeps_its_job=st.booleans(), then_claim=THEN_CLAIM)
    def connect(self, pick, keeps_its_job, then_claim):
        agent = picked(self.model.agents, pick)
        live = self.model.live(agent)
        held = [each.id for each in live if keeps_its_job]
        hello = pb.Hello(executors=[EXECUTOR_PROCESS], share_machine=True, attempt_ids=held)
        agent.link = connect(self.session, agent.id, hello, self.policy, self.tick())
        agent.online_until = self.model.now + LEASE
        for attempt in live:
            attempt.expires_at = agent.online_until
            if not keeps_its_job:
                self.model.end(attempt)
        if then_claim:
            self.claim()

    @precondition(lambda self: self.model.agents)
    @rule(pick=PICK, change=st.sampled_from(["drain", "resume", "disconnect", "remove"]))
    def change_agent(self, pick, change):
        agent, at = picked(self.model.agents, pick), self.tick()
        if change == "remove":
            agents.remove(self.session, agent.id, self.policy, at)
            self.model.agents.remove(agent)
            for attempt in self.model.live(agent):
                self.model.end(attempt)
        elif change == "disconnect":
            disconnect(self.session, agent.id, agent.link)
            agent.online_until = None
        else:
            agent.drained = change == "drain"
            agents.set_drained(self.session, agent.id, agent.drained)

    @rule(**SUBMISSION, then_claim=THEN_CLAIM)
    def submit(self, cells, collect, approval, group, then_claim):
        run = Run(
            **dict.fromkeys(["suite", "head_sha", "head_ref", "base_ref", "submitted_by"], "x"),
            repository_id=self.repository_id,
            trusted=True,
            inputs={},
            caveats=[],
            needs_approval=approval,
            concurrency=group,
        )
        queue = QUEUE.queue()
        jobs = [
            Job(
                run_id=run.id,
                queue_id=queue.id,
                cell={},
                plan=Plan(),
                position=n,
                collects=n == cells,
            )
            for n in range(cells + 1 if collect else cells)
        ]
        planner.PlannedRun(run, jobs, [queue]).enqueue(self.session, self.tick())
        self.model.enqueue(run.id, jobs, group, approval)
        if then_claim:
            self.claim()

    @precondition(lambda self: self.model.runs)
    @rule(pick=PICK)
    def approve(self, pick):
        run = picked(self.model.runs, pick)
        with refused_unless(run.state == State.AWAITING_APPROVAL):
            lifecycle.approve(self.session, runs.find(self.session, run.id), "x", self.tick())
            run.unapproved = False
            for job in run.jobs:
                job.events.append(State.QUEUED)

    @precondition(lambda self: self.model.runs)
    @rule(pick=PICK)
    def cancel(self, pick):
        run = picked(self.model.runs, pick)
        with refused_unless(run.state == State.CANCELLED or not run.state.is_final):
            lifecycle.cancel(self.session, runs.find(self.session, run.id), "x", self.tick())
            self.model.cancel(run)

    @precondition(lambda self: self.model.runs)
    @rule(pick=PICK)
    def retry(self, pick):
        old = picked(self.model.runs, pick)
        with refused_unless(old.state.is_final):
            new = planner.retry(self.session, old.id, "x", self.tick())
            rows = runs.jobs_of(self.session, new.id)
            assert [row.collects for row in rows] == [job.collects for job in old.jobs]
            self.model.enqueue(new.id, rows, old.group, old.unapproved)

    @precondition(lambda self: any(job.state == State.QUEUED for job in self.model.jobs))
    @rule()
    def claim(self):
        links = {agent.id: agent.link for agent in self.model.agents}
        claims = claim_jobs(self.session, links, self.policy, self.tick())
        for claim, (job, agent) in zip(claims, list(self.model.claim()), strict=True):
            found = claim.job.id, claim.attempt.agent_id, claim.attempt.number
            assert found == (job.id, agent.id, len(job.tried_by))
            expires_at = self.model.now + LEASE
            self.model.attempts.append(ModelAttempt(claim.attempt.id, job, agent, expires_at))

    @precondition(lambda self: self.model.attempts)
    @rule(pick=PICK, misplaced_by=st.sampled_from([0, -1, 1]))
    def report(self, pick, misplaced_by):
        """Also repeats, reports that skip an event, and those of attempts that have ended."""
        attempt = picked(self.model.attempts, pick)
        with refused_unless(attempt.live or misplaced_by):
            stored = self.store(attempt, attempt.events + misplaced_by)
            attempt.events += not misplaced_by
            assert stored == attempt.events

    @precondition(lambda self: self.model.live())
    @rule(pick=PICK, ending=st.sampled_from(list(ENDINGS)), then_claim=THEN_CLAIM)
    def finish(self, pick, ending, then_claim):
        attempt = picked(self.model.live(), pick)
        result = Result(job_id=attempt.job.id, outcome=pb.Outcome(ending=ending))
        self.store(attempt, attempt.events, ingest._FinalResults(result, None, None, now()))
        attempt.events += 1
        self.model.end(attempt, ENDINGS[ending])
        if then_claim:
            self.claim()

    def store(self, attempt, first_event, end=None):
        batch = ingest._Batch.of([pb.AttemptEvent(log=b"x")], first_event)
        return ingest._store(self.session, attempt.id, batch, end, self.policy, self.tick())

    @precondition(lambda self: self.model.live())
    @rule(seconds=st.sampled_from([40, 20]), silent=st.tuples(PICK, PICK), then_claim=THEN_CLAIM)
    def let_time_pass(self, seconds, silent, then_claim):
        """The others' heartbeats name all that they ever held, which must revive nothing."""
        model, at = self.model, self.tick(seconds)
        heard = set(model.agents) - {picked(model.agents, pick) for pick in silent}
        held = {a.id: [each.id for each in model.attempts if each.agent is a] for a in heard}
        agents.renew_leases(self.session, held, LEASE, at)
        for agent in heard:
            agent.online_until = at + LEASE
            for attempt in model.live(agent):
                attempt.expires_at = agent.online_until
        expired = [each for each in model.live() if each.expires_at < at]
        found = lifecycle.expire_leases(self.session, self.policy, at)
        assert {each.id for each in found} == {each.id for each in expired}
        for attempt in expired:
            model.end(attempt)
        if then_claim:
            self.claim()

    @invariant()
    def the_database_agrees(self):
        model = self.model

        def rows(*columns, order=None):
            return self.session.exec(select(*columns).order_by(order)).all()

        assert set(rows(Run.id, Run.state, Run.finished_at.is_not(None))) == {
            (run.id, run.state, run.state.is_final) for run in model.runs
        }
        histories = {}
        for job_id, state in rows(Event.job_id, Event.state, order=Event.id):
            histories.setdefault(job_id, []).append(state)
        assert histories == {job.id: job.events for job in model.jobs}
        has_result = select(Result.job_id).where(Result.job_id == Job.id).exists()
        assert set(rows(Job.id, Job.state, has_result)) == {
            (job.id, job.state, job.state.is_final and job.state != State.CANCELLED)
            for job in model.jobs
        }
        assert set(rows(Attempt.id, attempts.LIVE, Attempt.stored_bytes)) == {
            (each.id, each.live, each.events) for each in model.attempts
        }
        assert attempts.still_wanted(self.session, [each.id for each in model.attempts]) == {
            each.id for each in model.live() if not each.job.cancel_requested
        }


def picked(things, pick):
    """From the newest back."""
    return things[-1 - pick % len(things)]


def refused_unless(allowed):
    return contextlib.nullcontext() if allowed else pytest.raises(ConflictError)


def test_jobs_move_as_the_model_does(database_url):
    with contextlib.closing(Database(database_url)) as database:
        engine = database.engine.execution_options(writes=True)
        run_state_machine_as_test(
            lambda: FleetMachine(engine),
            settings=settings(
                max_examples=20,
                stateful_step_count=20,
                deadline=None,
                database=None,
                suppress_health_check=list(HealthCheck),
            ),
        )


def test_a_claim_sees_what_its_own_transaction_has_made_ready(database_url):
    with contextlib.closing(Database(database_url)) as database:
        fleet = FleetMachine(database.engine.execution_options(writes=True))
        fleet.begin(1, 2, [{"cells": 1, "collect": True, "approval": False, "group": None}])
        fleet.finish(0, pb.ENDING_MEASURED, then_claim=True)
        assert [each.job.collects for each in fleet.model.live()] == [True]
        fleet.the_database_agrees()
        fleet.teardown()
