"""The reason that a compiled benchmark's trial gives, for runs whose readings are scripted."""

from types import SimpleNamespace

import pytest

from benchfleet_agent.executors.contract import Usage
from benchfleet_agent.worker.measuring.activity import Activity
from benchfleet_agent.worker.measuring.modes.contract import ModeFailedError
from benchfleet_agent.worker.measuring.modes.lockstep.shared_core import SharedCoreRounds
from benchfleet_agent.worker.measuring.runner import WARM_UP, RoundRequest
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.model.samples import CPU_TIME, OTHER_THREADS, TIME
from benchfleet_shared.readers import Measurement, Results
from tests.agent.worker.measuring.jobs import plan_of


@pytest.mark.parametrize(
    ("cpu_share", "other_threads", "waiting", "reason"),
    [
        pytest.param(0.16, 0.1, 0.5, "head waits", id="a sleep"),
        pytest.param(0.16, 0.25, 0.5, "head waits", id="a sleep that is costly to wake from"),
        pytest.param(1.3, 0.25, 0, "several threads", id="a helper thread"),
        pytest.param(0.7, 0.99, 0.5, "several threads", id="other threads work, then wait"),
    ],
)
def test_the_reason_names_what_the_benchmark_mainly_does(cpu_share, other_threads, waiting, reason):
    measurements = (
        Measurement("a", TIME, "s", "lower", 1),
        Measurement("a", CPU_TIME, "s", "lower", cpu_share),
        Measurement("a", OTHER_THREADS, "", None, other_threads),
    )
    usage, activity = Usage(0, 1, cpu_share, False), Activity(waiting=waiting)
    look = SideResult(Results("go", measurements), usage, activity=activity)
    harness = SimpleNamespace(
        preparation=lambda _: None, needs_wall_time=lambda _: False, single_run=lambda _: {}
    )
    runner = SimpleNamespace(hooks=None, run_one=lambda *_, **__: look)
    reasons = {}
    request = RoundRequest(WARM_UP, ["head"], lambda _: {}, frozenset("a"), reasons.__setitem__)

    with pytest.raises(ModeFailedError):
        SharedCoreRounds(harness, plan_of(), {"head": look}, cpu=0).run_round(runner, request)

    assert reason in reasons["a"]
