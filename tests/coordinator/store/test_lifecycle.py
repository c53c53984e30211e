"""Leases and the states of jobs, on both databases."""

import pytest

from benchfleet_coordinator.store import agents, lifecycle
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_shared.errors import ConflictError, ForbiddenError
from benchfleet_shared.model.states import State
from tests.support.store import LATER, MEASURED, POLICY, START


def test_a_result_from_an_expired_attempt_is_refused(store):
    stale = store.claim()
    store.write(lifecycle.expire_leases, POLICY, LATER)
    assert store.claim(LATER).agent_id != stale.agent_id
    with pytest.raises(ConflictError):
        store.report(stale, 0, MEASURED)
    assert store.history() == ["queued", "running", "queued", "running"]


def test_an_agent_cannot_write_to_or_renew_anothers_attempt(store):
    attempt = store.claim()
    [other] = set(store.agents) - {attempt.agent_id}
    with pytest.raises(ForbiddenError):
        store.report(attempt, 0, MEASURED, agent_id=other)
    store.write(agents.renew_leases, {other: [attempt.id]}, POLICY.lease, LATER)
    assert store.write(lifecycle.expire_leases, POLICY, LATER)


def test_a_heartbeat_that_names_the_attempt_keeps_its_lease(store):
    attempt = store.claim()
    store.write(agents.renew_leases, {attempt.agent_id: [attempt.id]}, POLICY.lease, LATER)
    assert not store.write(lifecycle.expire_leases, POLICY, LATER)


def test_a_cancelled_job_whose_agent_is_lost_is_not_queued_again(store):
    store.claim()
    store.write(
        lambda session: lifecycle.cancel(session, session.get(Run, store.run.id), "x", START)
    )
    store.write(lifecycle.expire_leases, POLICY, LATER)
    assert store.history()[-1] == "cancelled"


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
