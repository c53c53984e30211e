"""These values are in databases that the first release wrote."""

from benchfleet_coordinator.scheduling.requirements import AgentRequirements
from benchfleet_coordinator.store import series, tokens
from benchfleet_shared.model.gpus import GpuNeed


def test_a_queue_keeps_its_id():
    needs = AgentRequirements("acme/parser", ["fast", "arm"], True, GpuNeed(2, "H100"))
    assert needs.queue().id == "f96c0c7627942dfd"


def test_a_series_keeps_its_id():
    row = series.with_id(
        repository_id="r",
        branch="main",
        suite="s",
        cell={"b": "1", "a": "é"},
        variant="",
        benchmark="parse",
        metric="time",
        unit="s",
        mode="interleaved",
        hardware="cpu",
    )
    assert row["id"] == "6bc9f56fea0e5d39"


def test_a_secret_keeps_its_hash():
    expected = "8ab45f6a53838f34f96a99654a9939cd6f184c7a611de95c48e954a0aa62799a"
    assert tokens.hash_secret("bf_read_0") == expected
