"""The round loop, on a clock and commands that the tests script."""

import pytest

from benchfleet_agent.errors import BadInputError, InterruptedAttemptError, JobFailedError
from benchfleet_agent.worker.gpus.monitor import GpuUse
from benchfleet_agent.worker.measuring.active_sides import FromHeadFailedError
from benchfleet_agent.worker.measuring.modes import INTERLEAVED
from benchfleet_agent.worker.measuring.modes.interleaved import Interleaved
from benchfleet_agent.worker.workspace.benchmark_files import CommitDiff
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.verdicts import StopReason
from benchfleet_shared.v1 import samples_pb2
from tests.agent.worker.measuring.jobs import plan_of


def steady(side, number, only):
    return {"parse": 150 if side == "head" else 100}


def swinging(side, number, only):
    """`open` moves about its base from round to round, and so never settles."""
    values = {"steady": 100, "open": 100 if side == "base" else 70 + number % 2 * 60}
    return {name: value for name, value in values.items() if name in only or not only}


def failing_on(failing_side, from_round=0):
    def harness(side, number, only):
        return 1 if side == failing_side and number >= from_round else steady(side, number, only)

    return harness


def test_measuring_stops_as_soon_as_the_verdicts_are_settled(new_job):
    job = new_job(plan_of(), steady)
    assert job.loop.run() == StopReason.SETTLED
    assert 5 <= len(job.rounds) < 20
    assert [each.number for each in job.rounds] == list(range(1, len(job.rounds) + 1))


def test_the_warm_up_is_run_but_not_recorded(new_job):
    job = new_job(plan_of(measure={"warmup": 3, "max-rounds": 1}), steady)
    assert job.loop.run() == StopReason.MAX_ROUNDS
    assert [number for _, number, _ in job.commands.calls] == [0] * 6 + [1, 1]
    assert [len(each.samples) for each in job.rounds] == [2]


def test_the_seed_decides_which_side_runs_first_and_each_round_records_it(new_job):
    def firsts(seed):
        job = new_job(plan_of(measure={"warmup": 0, "max-rounds": 20}), swinging, seed=seed)
        job.loop.run()
        ran = [side for side, _, _ in job.commands.calls[::2]]
        assert [samples_pb2.Side.Name(each.first) for each in job.rounds] == [
            f"SIDE_{side.upper()}" for side in ran
        ]
        return ran

    assert firsts(1) == firsts(1) != firsts(2)
    assert set(firsts(1)) == {"base", "head"}


def test_no_round_starts_that_would_overrun_the_budget(new_job):
    job = new_job(plan_of(measure={"budget": "65s"}), swinging, seconds=5)
    assert job.loop.run() == StopReason.BUDGET
    assert len(job.rounds) == 6


def test_the_warm_up_does_not_use_the_budget(new_job):
    job = new_job(plan_of(measure={"budget": "65s", "warmup": 10}), swinging, seconds=5)
    job.loop.run()
    assert len(job.rounds) == 6


def test_min_rounds_that_the_suite_sets_outlast_the_budget(new_job):
    job = new_job(plan_of(measure={"budget": "1s", "min-rounds": 7}), swinging, seconds=5)
    assert (job.loop.run(), len(job.rounds)) == (StopReason.BUDGET, 7)


def test_measuring_ends_in_time_for_the_timeout_and_says_so(new_job):
    job = new_job(plan_of(timeout="100s", measure={"budget": "1h"}), swinging, seconds=5)
    assert job.loop.run() == StopReason.BUDGET
    assert 70 <= job.clock.now < 100
    assert "to end within `timeout`" in job.reporter.caveats[0]


def test_a_settled_benchmark_leaves_the_later_rounds_of_both_sides(new_job):
    job = new_job(plan_of(measure={"max-rounds": 25}), swinging)
    assert job.loop.run() == StopReason.MAX_ROUNDS
    asked = [only for _, number, only in job.commands.calls if number]
    assert (asked[0], asked[-1]) == (["open", "steady"], ["open"])
    assert asked[::2] == asked[1::2]
    assert not any(sample.failed for each in job.rounds for sample in each.samples)


def test_progress_counts_down_the_time_that_is_left(new_job):
    job = new_job(plan_of(measure={"budget": "65s"}), swinging, seconds=5)
    job.loop.run()
    shown = [e.progress for e in job.events if e.HasField("progress") and e.progress.round]
    assert [(each.round, each.seconds_left) for each in shown] == [
        (number, 75 - 10 * number) for number in range(1, 7)
    ]


def test_a_cancel_ends_the_loop_before_the_next_round(new_job):
    def harness(side, number, only):
        if number == 3:
            job.cancel()
        return swinging(side, number, only)

    job = new_job(plan_of(), harness)
    with pytest.raises(InterruptedAttemptError):
        job.loop.run()
    assert len(job.rounds) == 3


@pytest.mark.parametrize("warmup", [0, 1])
def test_a_base_that_fails_its_first_run_leaves_head_to_be_measured_alone(new_job, warmup):
    job = new_job(plan_of(measure={"warmup": warmup}), failing_on("base"))
    job.loop.run()
    assert job.sides.sides == [Side.HEAD]
    assert "could not compare: `run` exited with 1 on base" in job.sides.failure.message
    assert [side for side, _, _ in job.commands.calls].count("base") == 1
    assert {sample.side for each in job.rounds for sample in each.samples} == {
        samples_pb2.SIDE_HEAD
    }


@pytest.mark.parametrize(("side", "from_round"), [("head", 0), ("head", 2), ("base", 2)])
def test_any_other_failure_ends_the_job(new_job, side, from_round):
    with pytest.raises(JobFailedError, match=f"exited with 1 on {side}"):
        new_job(plan_of(), failing_on(side, from_round)).loop.run()


def test_a_base_that_fails_with_heads_benchmark_files_is_to_start_over(new_job):
    diff = CommitDiff(modified=["bench/a.sh"], from_head=["bench"])
    with pytest.raises(FromHeadFailedError):
        new_job(plan_of(from_head=["bench"]), failing_on("base"), diff=diff).loop.run()


def test_an_allowed_exit_code_marks_that_rounds_benchmarks_as_failed(new_job):
    job = new_job(plan_of(allow_exit=[1], measure={"max-rounds": 2}), failing_on("head", 2))
    job.loop.run()
    failed = [(e.number, s.side, s.benchmark) for e in job.rounds for s in e.samples if s.failed]
    assert failed == [(2, samples_pb2.SIDE_HEAD, "parse")]


def test_bench_filters_the_results_of_a_harness_that_cannot_be_told(new_job):
    job = new_job(plan_of(bench=["st*"]), lambda side, number, _: swinging(side, number, []))
    assert job.loop.run() == StopReason.SETTLED
    assert {sample.benchmark for each in job.rounds for sample in each.samples} == {"steady"}

    with pytest.raises(BadInputError, match="steady"):
        new_job(plan_of(bench=["stedy"]), swinging).loop.run()


class Disturbing(Interleaved):
    """A mode that is not built in. It voids the rounds with these numbers."""

    name = Mode.DUET

    def __init__(self, numbers):
        self._numbers = numbers

    def run_round(self, runner, request):
        use = GpuUse([], None, None, "a neighbour") if request.number in self._numbers else None
        results = super().run_round(runner, request)
        return {side: type(e)(e.results, e.usage, use) for side, e in results.items()}


@pytest.mark.parametrize(
    ("voided", "reason", "rounds"),
    [({2, 3, 4, 6}, StopReason.MAX_ROUNDS, 7), ({2, 3, 4, 5}, StopReason.DISTURBED, 5)],
)
def test_a_voided_round_is_repeated_until_four_come_in_a_row(new_job, voided, reason, rounds):
    plan = plan_of(measure={"mode": "duet", "max-rounds": 3})
    job = new_job(plan, swinging, modes=[INTERLEAVED, Disturbing(voided)])
    assert (job.loop.run(), len(job.rounds)) == (reason, rounds)
    assert {each.number for each in job.rounds if each.disturbances} == voided
