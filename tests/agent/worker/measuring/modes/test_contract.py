"""What every measuring mode does, with real processes."""

import json
import shlex

import pytest

from benchfleet_agent.errors import InterruptedAttemptError, JobFailedError
from benchfleet_agent.executors.contract import Usage
from benchfleet_agent.worker.measuring.modes import new_modes
from benchfleet_agent.worker.measuring.results import whole_command
from benchfleet_agent.worker.measuring.runner import WARM_UP, RoundRequest
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.harnesses.contract import HarnessEnv
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.model.samples import Side
from tests.agent.worker.measuring.jobs import plan_of

ORDERS = [Side.BASE, Side.HEAD], [Side.HEAD, Side.BASE]
USAGE = Usage(0, 1, 1, left_processes=False)


@pytest.fixture(params=[each.name for each in new_modes()])
def mode(request):
    [mode] = [each for each in new_modes() if each.name == request.param]
    warm_up = SideResult(whole_command("a", USAGE), USAGE)
    mode.prepare(plan_of(), dict.fromkeys(Side, warm_up))
    return mode


def round_of(sides, number=1, **env):
    return RoundRequest(number, sides, lambda _: HarnessEnv(env), frozenset("a"), lambda *_: None)


def primary(result):
    [measured] = [each for each in result.results.measurements if each.primary]
    return measured


def printing(nanoseconds):
    """A command that prints what Google Benchmark would for a call that takes this long."""
    row = {"name": "a", "iterations": 1, "time_unit": "ns"}
    row |= {"real_time": nanoseconds, "cpu_time": nanoseconds}
    return f"echo {shlex.quote(json.dumps({'context': {}, 'benchmarks': [row]}))}"


def test_every_mode_that_a_suite_can_name_has_one_member():
    assert sorted(each.name for each in new_modes()) == sorted(set(Mode) - {Mode.AUTO})


@pytest.mark.parametrize("order", ORDERS)
def test_a_round_runs_each_side_once_and_gives_each_its_own_value(mode, new_job, order, tmp_path):
    run = f"echo $BENCH_SIDE >> {tmp_path}/ran; if [ $BENCH_SIDE = base ]; then {printing(100)}; else {printing(150)}; fi"
    results = mode.run_round(new_job(plan_of(run=run)).runner, round_of(order))
    assert list(results) == order
    assert sorted((tmp_path / "ran").read_text().split()) == ["base", "head"]
    assert primary(results[Side.BASE]).value == pytest.approx(100e-9)
    assert primary(results[Side.HEAD]).value == pytest.approx(150e-9)


def test_every_round_is_a_fresh_pair_of_processes_that_are_treated_alike(mode, new_job, tmp_path):
    run = f"echo $$ $BENCH_ROUND $PYTHONHASHSEED $FOR_HARNESS >> {tmp_path}/$BENCH_SIDE.txt"
    runner = new_job(plan_of(run=run, results=None)).runner
    for number, order in enumerate(ORDERS, start=1):
        mode.run_round(runner, round_of(order, number, FOR_HARNESS="asked"))
    base, head = (
        [line.split() for line in (tmp_path / f"{side}.txt").read_text().splitlines()]
        for side in Side
    )
    assert len({pid for pid, *_ in base + head}) == 4
    assert [rest for _, *rest in base] == [rest for _, *rest in head]
    assert [(number, asked) for _, number, _, asked in head] == [("1", "asked"), ("2", "asked")]


def test_an_added_sleep_is_either_measured_or_named_as_the_reason_not_to(mode, new_job):
    run = "for ((n = 0; n < 20000; n++)); do :; done; [ $BENCH_SIDE = base ] || sleep 0.3"
    runner = new_job(plan_of(run=run, results=None)).runner
    request = round_of(ORDERS[0], WARM_UP)
    warm_up = {side: runner.run_one(side, request, watch_threads=True) for side in Side}
    if not mode.unsuitable_reason(warm_up, can_pin=True):
        assert primary(mode.run_round(runner, round_of(ORDERS[0]))[Side.HEAD]).value >= 0.3


@pytest.mark.parametrize("side", Side)
def test_a_side_that_fails_is_named_with_its_output(mode, new_job, side):
    run = f"[ $BENCH_SIDE != {side} ] || {{ echo broken; exit 9; }}"
    with pytest.raises(JobFailedError, match=f"exited with 9 on {side}") as caught:
        mode.run_round(new_job(plan_of(run=run, results=None)).runner, round_of(ORDERS[0]))
    assert caught.value.output == "broken"


def test_a_cancel_ends_a_round_that_hangs(mode, new_job):
    job = new_job(plan_of(run="sleep 600", results=None))
    job.cancel()
    with pytest.raises(InterruptedAttemptError):
        mode.run_round(job.runner, round_of(ORDERS[0]))
