"""Why a job waits, its position, and its end if no agent can take it."""

import random
from datetime import timedelta

from benchfleet_coordinator.scheduling.queue import claim_jobs
from benchfleet_coordinator.scheduling.requirements import Priority
from benchfleet_coordinator.scheduling.unmet import review_queues
from benchfleet_coordinator.scheduling.waiting import explain_wait
from benchfleet_coordinator.store import agents
from benchfleet_coordinator.store.tables.core import Job, Result
from benchfleet_shared.v1 import agent_pb2 as pb
from benchfleet_shared.v1.jobs_pb2 import EXECUTOR_PROCESS, EXECUTOR_SANDBOX, Hardware
from tests.support.store import POLICY, START, connect

HOUR = timedelta(hours=1)
LIMIT = 10 * HOUR


def state(store, job):
    return store.write(lambda session: session.get_one(Job, job.id).state)


def test_positions_are_right_in_whatever_order_they_are_asked_for(store):
    later = (store.write(store.queue, "r", Priority.AWAITED, START + n * HOUR) for n in range(1, 8))
    numbered = list(enumerate([store.job, *(job for _, job in later)], 1))
    random.Random(0).shuffle(numbered)
    found = store.write(lambda s: [explain_wait(s, job, START).position for _, job in numbered])
    assert found == [position for position, _ in numbered]


def test_an_agent_stands_only_for_those_that_are_like_it(store):
    def wait():
        return store.write(explain_wait, store.job, START)

    first, second = store.agents
    store.write(agents.set_drained, first, True)
    assert not wait().unmet
    store.write(agents.note_hardware, second, Hardware(disk_fault="full"))
    assert wait().unmet
    store.write(connect, second, pb.Hello(), POLICY, START)
    assert "drained (a)" in wait().reason
    hello = pb.Hello(executors=[EXECUTOR_SANDBOX])
    link = store.write(connect, second, hello, POLICY, START)
    [claim] = store.write(claim_jobs, store.connections | {second: link}, POLICY, START)
    assert claim.attempt.agent_id == second


def test_a_job_that_no_agent_can_take_says_when_it_will_fail_and_then_does(store):
    noticed = START + HOUR  # Both agents have gone offline.
    store.write(review_queues, LIMIT, noticed)
    _, later = store.write(store.queue, "r", Priority.AWAITED, noticed + HOUR)
    reason = store.write(explain_wait, store.job, noticed).reason
    assert f"offline (a, b); start one; it fails at {noticed + LIMIT:%Y-%m-%d %H:%M} UTC" in reason

    assert store.write(review_queues, LIMIT, noticed + LIMIT - HOUR) == 0
    assert store.write(review_queues, LIMIT, noticed + LIMIT) == 1
    assert (state(store, store.job), state(store, later)) == ("failed", "queued")
    failure = store.write(lambda session: session.get_one(Result, store.job.id).outcome.failure)
    assert failure.message.startswith("no agent could take it for 10")
    assert store.write(review_queues, LIMIT, noticed + LIMIT + HOUR) == 1


def test_the_time_starts_again_when_an_agent_takes_one_of_the_queues_jobs(store):
    _, second = store.write(store.queue, "r", Priority.AWAITED, START + HOUR)
    store.write(review_queues, LIMIT, START + HOUR)
    hello = pb.Hello(executors=[EXECUTOR_PROCESS], once=True)
    link = store.write(connect, store.agents[0], hello, POLICY, START + LIMIT)
    assert store.write(claim_jobs, {store.agents[0]: link}, POLICY, START + LIMIT)
    assert store.write(review_queues, LIMIT, START + LIMIT + 2 * HOUR) == 0
    assert state(store, second) == "queued"


def test_a_job_never_fails_for_waiting_its_turn_or_without_a_limit(store):
    for at in (START + HOUR, START + 100 * HOUR):
        store.write(review_queues, None, at)
    for at in (START + 200 * HOUR, START + 300 * HOUR):
        store.write(agents.renew_leases, dict.fromkeys(store.agents, ()), POLICY.lease, at)
        store.write(review_queues, LIMIT, at)
    assert state(store, store.job) == "queued"
