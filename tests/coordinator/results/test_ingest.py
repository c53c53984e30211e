"""Storing what agents report, on both databases."""

import pytest

from benchfleet_coordinator.store import agents
from benchfleet_shared.errors import InputError
from benchfleet_shared.v1 import agent_pb2 as pb
from tests.support.store import MEASURED, POLICY, START, log_event


def test_repeated_and_overlapping_reports_are_stored_once(store):
    attempt = store.claim()
    assert store.report(attempt, 0, log_event(b"a"), log_event(b"b")) == 2
    assert store.report(attempt, 0, log_event(b"a")) == 2
    assert store.report(attempt, 5, log_event(b"too early")) == 2
    assert store.report(attempt, 1, log_event(b"b"), log_event(b"c"), MEASURED) == 4
    assert store.report(attempt, 3, MEASURED) == 4
    assert store.log(attempt) == b"abc"
    assert store.history() == ["queued", "running", "succeeded"]


def test_no_text_of_an_agents_is_beyond_the_database(store):
    attempt = store.claim()
    store.write(agents.renew_leases, {attempt.agent_id: ["a\0b"]}, POLICY.lease, START)
    outcome = pb.Outcome(ending=pb.ENDING_INTERRUPTED, failure={"message": "a\0b"})
    store.report(attempt, 0, pb.AttemptEvent(outcome=outcome))
    assert store.history() == ["queued", "running", "queued"]


def test_an_agent_is_held_to_the_number_of_artifacts(store, monkeypatch):
    monkeypatch.setattr("benchfleet_coordinator.results.ingest.MAX_ARTIFACTS", 2)
    attempt = store.claim()
    files = [pb.AttemptEvent(artifact={"path": f"head/{name}"}) for name in "abc"]
    assert store.report(attempt, 0, *files[:2]) == 2
    with pytest.raises(InputError, match="up to 2 artifacts"):
        store.report(attempt, 2, files[2])


@pytest.mark.parametrize("path", ["", "head", "/etc/passwd", "head/../../x", "other/x"])
def test_an_artifact_must_lie_under_its_side(store, path):
    with pytest.raises(InputError):
        store.report(store.claim(), 0, pb.AttemptEvent(artifact=pb.ArtifactChunk(path=path)))
