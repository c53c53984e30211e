"""What the agent does with the slices, shown on a program whose times are exact."""

import itertools

import pytest

from benchfleet_agent.worker.measuring.modes.lockstep import sliced

STEADY = "lambda call: 1e-3"


def modes(job):
    return job.loop.mode.name, job.loop.interleaved_benchmarks


def test_the_sides_alternate_and_nothing_else_runs_during_a_slice(simulate):
    job = simulate(f"dict(a={STEADY}, b=lambda call: 1.1e-4 if HEAD else 1e-4)")

    assert (modes(job), job.reporter.caveats) == (("lockstep", []), [])
    assert job.values("b", "base") == pytest.approx([1e-4] * 2)
    assert job.values("b", "head") == pytest.approx([1.1e-4] * 2)
    for line, following in itertools.pairwise(job.log):
        if line[2] == "begins":
            assert following == [*line[:2], "ends", line[3]]
    turns = [side for number, side, *what in job.log if (number, what) == ("1", ["ends", "a"])]
    assert len(turns) >= 8
    assert all(one != other for one, other in itertools.pairwise(turns))


@pytest.mark.parametrize("seconds", [1e-5, 1e-3])
def test_a_cost_in_one_call_of_a_hundred_is_counted_in_every_round(simulate, seconds):
    cost = f"{seconds} * (101 if HEAD and call.number % 100 == 0 else 1)"
    job = simulate(f"dict(a=lambda call: {cost})")
    assert modes(job) == ("lockstep", [])
    assert job.values("a", "head") == pytest.approx([2 * seconds] * 2, rel=0.3)


@pytest.mark.parametrize(
    ("seconds", "every", "on_base"), [(1e-4, 100, 0), (5e-5, 300, 0), (1e-3, 10, 0), (1e-4, 99, 1)]
)
def test_a_small_rare_cost_is_counted_from_the_first_round(simulate, seconds, every, on_base):
    """It adds a tenth on head, but too little to any one slice to stand out from noise."""
    rare = f"({on_base} + HEAD) * {every} / 10 * (call.number % {every} == 0)"
    job = simulate(f"dict(a=lambda call: {seconds} * (1 + {rare}))", measure={"budget": "8s"})
    pairs = zip(job.values("a", "base"), job.values("a", "head"), strict=True)
    assert [head - base for base, head in pairs] == pytest.approx([seconds / 10] * 2, rel=0.55)


def test_a_far_slower_side_is_not_called_as_often_as_the_others_rare_cost_needs(simulate):
    cost = "1e-3 if HEAD else 1e-6 * (1 + 2000 * (call.number % 5000 == 0))"
    job = simulate(f"dict(a=lambda call: {cost})")
    assert job.values("a", "base") == pytest.approx([1.4e-6] * 2, rel=0.2)
    assert job.log.count(["2", "head", "ends", "a"]) < 200


def test_a_disturbed_round_gets_more_slices(simulate):
    disturbed = "os.environ['BENCH_ROUND'] == '2' and call.number < 8 and call.number % 3 != HEAD"
    job = simulate(f"dict(a=lambda call: 0.04 * (1 + 0.9 * ({disturbed}) * (call.number % 2)))")
    turns = [job.log.count([number, "head", "ends", "a"]) for number in "12"]
    assert turns[1] > turns[0]
    assert job.values("a", "head") == pytest.approx(job.values("a", "base"), rel=0.02)


def test_a_call_longer_than_a_slice_is_a_slice_of_its_own(simulate):
    job = simulate("dict(a=lambda call: 3 if HEAD else 1e-3)")
    assert job.values("a", "head") == pytest.approx([3, 3])
    assert job.values("a", "base") == pytest.approx([1e-3, 1e-3])
    assert job.log.count(["1", "head", "ends", "a"]) == 2


def test_the_first_call_of_a_process_is_not_timed(simulate):
    job = simulate("dict(a=lambda call: 1 if call.number == 1 else 1e-3)")
    assert job.values("a", "head") == pytest.approx([1e-3] * 2)


def test_a_slow_set_up_before_each_call_but_the_first_keeps_the_slices_few(simulate):
    job = simulate("dict(a=lambda call: time.sleep(0.03 * (call.number > 1)) or 1e-4)")
    assert job.values("a", "head") == pytest.approx([1e-4] * 2)
    assert job.log.count(["1", "head", "ends", "a"]) <= 6


def test_a_change_that_shows_only_with_warm_caches_is_measured_with_them_warm(simulate):
    job = simulate("dict(a=lambda call: 2e-4 if HEAD or call.since_switch < 4e-3 else 1e-4)")
    assert modes(job) == ("lockstep", [])
    assert job.values("a", "base") == pytest.approx([1e-4] * 2)
    assert job.values("a", "head") == pytest.approx([2e-4] * 2)


def test_caches_that_take_long_to_warm_make_it_fall_back(simulate):
    cost = "1e-4 + 1e-4 * 0.1 ** (call.since_switch / 0.015)"
    job = simulate(f"dict(a=lambda call: {cost}, b={STEADY})")
    assert modes(job) == ("lockstep", ["a"])
    assert "needs long to regain its speed" in job.reporter.caveats[0]
    assert job.values("a", "head") == pytest.approx([1e-4] * 2)


def test_benchmarks_that_only_one_side_has_do_not_disturb_the_others(simulate):
    job = simulate(f"{{'new' if HEAD else 'old': {STEADY}, 'both': {STEADY}}}")
    assert (modes(job), job.reporter.caveats) == (("lockstep", []), [])
    measured = {
        (n, s): len(job.values(n, s)) for n in ("new", "old", "both") for s in ("base", "head")
    }
    assert {pair for pair, rounds in measured.items() if rounds == 2} == {
        ("new", "head"), ("old", "base"), ("both", "base"), ("both", "head")
    }  # fmt: skip


@pytest.mark.parametrize("more", ["", "RUNS_ALL = True"])
def test_a_benchmark_that_has_moved_is_interleaved_and_the_others_still_pair(simulate, more):
    job = simulate(f"dict.fromkeys('bca' if HEAD else 'abc', {STEADY})", more)
    assert modes(job) == ("lockstep", ["a"])
    assert job.reporter.caveats == [
        "For `a`, the sides ran one after the other, not in lockstep, because the sides do not reach it at the same point of "
        "their runs."
    ]
    assert all(len(job.values(name, "head")) == 2 for name in "abc")


def test_a_renamed_benchmark_pairs_with_its_old_name(simulate):
    job = simulate(f"{{'new' if HEAD else 'old': {STEADY}}}", aliases={"old": "new"})
    assert (modes(job), len(job.values("new", "base"))) == (("lockstep", []), 2)


@pytest.mark.parametrize("in_round", ["0", "2"])
def test_a_side_that_dies_in_a_slice_costs_no_round_and_no_other_benchmark(simulate, in_round):
    dies = f"HEAD and call.in_lockstep and os.environ['BENCH_ROUND'] == '{in_round}' and os.abort()"
    job = simulate(f"dict(a=lambda call: {dies} or 1e-3, b={STEADY})")
    assert modes(job) == ("lockstep", ["a"])
    assert job.reporter.caveats == [
        "For `a`, the sides ran one after the other, not in lockstep, because it failed on head in a slice."
    ]
    assert job.values("a", "head") + job.values("b", "head") == pytest.approx([1e-3] * 4)
    assert not job.runner.head_failed


@pytest.mark.slow
def test_a_side_that_hangs_in_a_slice_is_stopped(simulate, monkeypatch):
    monkeypatch.setattr(sliced, "_LEAST_TIMEOUT_SECONDS", 3)
    job = simulate("dict(a=lambda call: HEAD and call.in_lockstep and time.sleep(600) or 1e-3)")
    assert modes(job) == ("interleaved", [])
    assert "did not answer for" in job.reporter.caveats[0]
    assert job.values("a", "head") == [1e-3] * 2


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("hello", "sent a line that is not `ready NAME`"),
        ("exactly 0 a", "sent a line that is not `ready NAME`"),
        ("ready a\\ntook nan", "sent a line that is not `took SECONDS`"),
        ("ready a\\ntook 5e-324", "sent a line that is not `took SECONDS`"),
        ("ready a\\ntook -1", "sent a line that is not `took SECONDS`"),
        ("%9999s", "sent a line of over 4,096 bytes"),
    ],
)
def test_a_program_that_breaks_the_protocol_is_interleaved_and_told_how(run_job, lines, reason):
    run = f"""
        [ -z "$BENCH_LOCKSTEP" ] || {{ printf '{lines}\\n' > "$BENCH_LOCKSTEP/to-agent"; sleep 600; }}
        echo '[{{"name": "a", "unit": "s", "value": 1}}]'
    """
    job = run_job({}, run, {"mode": "lockstep"})
    assert (modes(job), job.values("a", "head")) == (("interleaved", []), [1, 1])
    assert reason in job.reporter.caveats[0]


@pytest.mark.parametrize(
    ("asked", "reason"),
    [("auto", "no quieter mode supports this harness"), ("lockstep", "did not take turns")],
)
def test_a_program_that_takes_no_turns_is_interleaved(run_job, asked, reason):
    job = run_job({}, """echo '[{"name": "a", "unit": "s", "value": 1}]'""", {"mode": asked})
    assert (modes(job), job.values("a", "head")) == (("interleaved", []), [1, 1])
    assert reason in job.reporter.caveats[0]


def test_a_suite_that_names_no_mode_is_interleaved_and_told_of_auto(simulate):
    job = simulate(f"dict(a={STEADY})", measure={"mode": "interleaved"})
    assert modes(job) == ("interleaved", [])
    assert "--mode auto" in job.reporter.caveats[0]
    assert not any(line[2] == "begins" for line in job.log)


def test_settled_benchmarks_leave_later_rounds(simulate):
    noisy = "1e-3 * (1 + 0.2 * HEAD * (-1) ** int(os.environ['BENCH_ROUND']))"
    job = simulate(f"dict(a={STEADY}, b=lambda call: {noisy})", measure={"max-rounds": 16})
    assert len(job.values("a", "head")) < len(job.values("b", "head")) == 16
    assert ["16", "head", "sets-up", "a"] not in job.log


def test_a_benchmark_that_heads_failure_leaves_out_has_failed_and_is_not_removed(simulate):
    job = simulate(
        f"dict.fromkeys('a' if HEAD else 'ab', {STEADY})",
        "import atexit; atexit.register(lambda: sys.stdout.flush() or os._exit(HEAD)); import sys",
        allow_exit=[1],
    )
    assert (modes(job)[0], job.values("b", "head")) == ("lockstep", [None, None])


def test_a_new_benchmark_may_be_the_only_one_that_is_interleaved(simulate):
    fails = "lambda call: call.in_lockstep and os.abort() or 1e-3"
    job = simulate(f"dict(a={STEADY}, **dict(new={fails}) if HEAD else {{}})")
    assert modes(job) == ("lockstep", ["new"])
    assert (job.values("new", "base"), job.values("new", "head")) == ([], [1e-3] * 2)
