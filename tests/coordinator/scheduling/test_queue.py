"""Which agent gets which job, on both databases."""

import asyncio
from datetime import timedelta

from benchfleet_coordinator.scheduling.queue import claim_jobs
from benchfleet_coordinator.scheduling.requirements import Priority
from benchfleet_coordinator.store import agents, lifecycle
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.jobs_pb2 import EXECUTOR_PROCESS
from tests.support.store import LATER, MEASURED, POLICY, START, connect, disconnect


def test_a_job_that_waits_for_another_agent_does_not_hold_up_its_queue(store):
    lost = store.claim()
    store.write(lifecycle.expire_leases, POLICY, LATER)
    store.write(agents.renew_leases, dict.fromkeys(store.agents, ()), POLICY.lease, LATER)
    only_the_loser = {lost.agent_id: store.connections[lost.agent_id]}
    assert store.write(claim_jobs, only_the_loser, POLICY, LATER) == []

    _, second = store.write(store.queue, "r", Priority.AWAITED, LATER)
    [claim] = store.write(claim_jobs, only_the_loser, POLICY, LATER)
    assert claim.job.id == second.id
    store.report(claim.attempt, 0, MEASURED)
    assert store.claim(LATER).job_id == lost.job_id


def order_served(store, waiting, at=START):
    """`waiting` holds a repository and a priority for each job, oldest first."""
    store.write(
        lambda session: lifecycle.cancel(session, session.get(Run, store.run.id), "", START)
    )
    tick = timedelta(milliseconds=1)
    jobs = [
        store.write(store.queue, *each, START + n * tick)[1].id for n, each in enumerate(waiting)
    ]
    served = []
    for n in range(len(waiting)):
        store.write(agents.renew_leases, dict.fromkeys(store.agents, ()), POLICY.lease, at)
        [claim] = store.write(claim_jobs, store.connections, POLICY, at + (100 + n) * tick)
        store.report(claim.attempt, 0, pb.AttemptEvent(outcome={"ending": pb.ENDING_MEASURED}))
        served.append(jobs.index(claim.job.id))
    return served


def test_pull_requests_go_before_pushes_and_those_before_scheduled_work(store):
    waiting = [("a", Priority.SCHEDULED), ("b", Priority.BRANCH), ("a", Priority.AWAITED)]
    assert order_served(store, waiting) == [2, 1, 0]


def test_repositories_take_turns(store):
    waiting = [(name, Priority.AWAITED) for name in "aaaabbc"]
    assert order_served(store, waiting) == [0, 4, 6, 1, 5, 2, 3]


def test_one_repositorys_pull_requests_do_not_starve_anothers_schedule(store):
    waiting = [("a", Priority.AWAITED)] * 3 + [("b", Priority.SCHEDULED)] * 2
    assert order_served(store, waiting, at=START + timedelta(hours=2)) == [0, 3, 1, 2, 4]


def test_coordinators_that_claim_at_once_never_share_a_job(store):
    others = [Database(store.url) for _ in range(4)]

    async def all_at_once():
        return await asyncio.gather(
            *(e.write(claim_jobs, store.connections, POLICY, START) for e in others)
        )

    assert sorted(map(len, asyncio.run(all_at_once()))) == [0, 0, 0, 1]
    for each in others:
        each.close()


def test_only_an_agents_newest_stream_counts(store):
    stale, hello = dict(store.connections), pb.Hello(executors=[EXECUTOR_PROCESS])
    for agent_id, link_id in stale.items():
        store.connections[agent_id] = store.write(connect, agent_id, hello, POLICY, START)
        store.write(disconnect, agent_id, link_id)
    assert not store.write(claim_jobs, stale, POLICY, START)
    assert store.write(claim_jobs, store.connections, POLICY, START)


def test_an_agent_that_came_for_one_job_gets_one_and_is_forgotten_if_it_vanishes(store):
    once = store.agents[0]
    hello = pb.Hello(executors=[EXECUTOR_PROCESS], once=True)
    connections = {once: store.write(connect, once, hello, POLICY, START)}
    store.write(store.queue, "r")
    [claim] = store.write(claim_jobs, connections, POLICY, START)
    store.report(claim.attempt, 0, pb.AttemptEvent(outcome={"ending": pb.ENDING_MEASURED}))
    assert not store.write(claim_jobs, connections, POLICY, START)

    store.write(agents.remove_vanished, POLICY, START + timedelta(hours=2))
    assert [each.name for each in store.write(agents.listed)] == ["b"]
