import math
import random
from dataclasses import astuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchctl.calibration.prediction import calibrate
from benchfleet_shared.model.policy import Gate, Override, Policy, Summary
from benchfleet_shared.model.samples import Better, Sample, Side
from benchfleet_shared.model.verdicts import Basis, GateResult, Interval, StopReason, Verdict
from benchfleet_shared.stats.comparison import compare
from benchfleet_shared.stats.stopping import replay
from tests.shared.stats.simulated import NOISES, failure, finding, normal, series, simulate

GATED = Policy(gate=Gate())
NAN = math.nan


def only(samples, policy=GATED):
    (row,) = compare(samples, policy).findings
    return row


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("rounds", [5, 15, 60])
def test_verdict_interval_and_values_agree(noise, rounds):
    slowdowns = [step / 100 for step in range(-15, 15)]
    for row in compare(simulate(noise, rounds, 30, slowdowns), Policy()).findings:
        low, high = row.interval.low, row.interval.high
        assert low <= row.change <= high
        assert row.head / row.base - 1 == pytest.approx(row.change)
        assert (row.verdict is Verdict.REGRESSED) == (low > 0 and row.change >= 0.02)
        assert (row.verdict is Verdict.IMPROVED) == (high < 0 and row.change <= 1 / 1.02 - 1)
        assert (row.verdict is Verdict.UNCHANGED) == (low > 1 / 1.02 - 1 and high < 0.02)


def test_the_order_of_samples_does_not_matter():
    samples = simulate(normal, 30, slowdown=0.1)
    assert compare(random.Random(0).sample(samples, len(samples)), GATED) == compare(samples, GATED)


def test_findings_come_worst_first():
    samples = [failure(Side.HEAD, benchmark="broken")]
    for name, head in {"same": 1, "faster": 0.5, "slower": 1.1, "slowest": 2}.items():
        samples += series([1], [head], name, exact=True)
    samples += series([1], [0.4], "rate", exact=True, better=Better.HIGHER)
    names = [row.name for row in compare(samples, GATED).findings]
    assert names == ["broken", "rate", "slowest", "slower", "faster", "same"]


def test_a_falling_rate_regresses_and_its_change_is_negative():
    row = only(series([100, 101] * 10, [80, 80] * 10, better=Better.HIGHER))
    assert row.verdict is Verdict.REGRESSED
    assert -0.21 < row.interval.low <= row.change <= row.interval.high < -0.19


@pytest.mark.parametrize(("head", "fails"), [(84, False), (83, True)])
def test_fail_above_means_cost_for_a_rate(head, fails):
    samples = series([100], [head], better=Better.HIGHER, exact=True)
    assert only(samples, Policy(gate=Gate(fail_above=0.2))).fails_gate is fails


def test_four_rounds_are_too_few_and_the_row_says_so():
    row = only(series([1] * 4, [2] * 4))
    assert (row.verdict, row.interval, row.detectable) == (Verdict.INCONCLUSIVE, None, None)
    assert row.note.startswith("4 rounds with both sides cannot show a change; measure at least 5")


def test_an_inconclusive_row_says_what_it_could_see_and_what_would_help():
    row = finding(compare(simulate(normal, 15), Policy(max_rounds=1000)))
    assert row.verdict is Verdict.INCONCLUSIVE
    assert 0.02 < row.detectable < 0.08
    assert "could only show a change of" in row.note
    assert "rounds, or less noise" in row.note


@pytest.mark.parametrize("exact", [True, False])
def test_zero_to_five_allocations_is_worse_by_five(exact):
    row = only(series([0] * 12, [5] * 12, exact=exact), Policy(gate=Gate(fail_above=0.5)))
    assert (row.verdict, row.fails_gate) == (Verdict.REGRESSED, True)
    assert (row.base, row.head, row.change, row.interval) == (0, 5, None, None)
    assert (row.difference, row.difference_interval) == (5, Interval(5, 5))


@pytest.mark.parametrize("value", [0, 3, -3])
def test_a_value_that_never_moves_is_unchanged(value):
    row = only(series([value] * 12, [value] * 12))
    assert (row.verdict, row.basis) == (Verdict.UNCHANGED, Basis.DISTRIBUTION_FREE)


def test_negative_values_are_compared_by_difference():
    row = only(series([-10, -10.1] * 8, [-12, -12.1] * 8, better=Better.HIGHER))
    assert (row.verdict, row.change) == (Verdict.REGRESSED, None)
    assert row.difference == pytest.approx(-2)


@pytest.mark.parametrize("unusable", [NAN, math.inf, None])
def test_a_pair_with_no_usable_value_is_dropped_and_counted(unusable):
    row = only(series([1] * 14, [unusable] + [2] * 13))
    assert (row.verdict, row.rounds) == (Verdict.REGRESSED, 13)
    assert "1 round had a value on one side only" in row.note


@pytest.mark.parametrize("exact", [True, False])
def test_sides_that_never_share_a_round_are_not_unchanged(exact):
    row = only(series([1, None] * 20, [None, 1] * 20, exact=exact))
    assert row.verdict is Verdict.INCONCLUSIVE


@pytest.mark.parametrize(
    ("head", "verdict"),
    [(100, "unchanged"), (101, "unchanged"), (102, "regressed"), (98, "improved")],
)
def test_an_exact_metric_needs_one_round(head, verdict):
    row = only(series([100], [head], primary=False, exact=True))
    assert (row.verdict, row.basis, row.base, row.head) == (verdict, Basis.EXACT, 100, head)


def test_an_exact_metric_that_varies_is_judged_as_noisy():
    row = only(series([100, 120], [150, 110], exact=True))
    assert row.verdict is Verdict.INCONCLUSIVE
    assert "declared exact but varies" in row.note


def test_units_that_differ_are_incomparable():
    row = only(series([1], [], unit="s") + series([], [5], unit="ops/s"))
    assert (row.verdict, row.change, row.fails_gate) == (Verdict.INCOMPARABLE, None, False)
    assert row.note == "Base is in 's' and head in 'ops/s'."


@pytest.mark.parametrize(
    ("traits", "overrides"),
    [({"better": None}, ()), ({"primary": False}, ()), ({}, (Override(judge=False),))],
)
def test_a_row_that_is_not_judged_still_shows_its_change(traits, overrides):
    row = only(series([1] * 20, [2] * 20, **traits), Policy(overrides=overrides, gate=Gate()))
    assert (row.verdict, row.base, row.head, row.change) == (Verdict.MEASURED, 1, 2, 1)
    assert not row.fails_gate


def test_head_alone_is_measured_and_has_no_gate():
    comparison = compare(series([], [1, 2, 9]), GATED)
    (row,) = comparison.findings
    assert (row.verdict, row.head, row.rounds, comparison.gate) == (Verdict.MEASURED, 2, 3, None)


WORKS_ON_BASE, WORKS_ON_HEAD = series([1] * 20, []), series([], [1] * 20)
FAILS_ON_BASE, FAILS_ON_HEAD = [failure(Side.BASE, 21)], [failure(Side.HEAD, 21)]
PRESENCE = {
    "head broke it": (WORKS_ON_BASE + FAILS_ON_HEAD, "failed", True),
    "head broke it once": (WORKS_ON_BASE + WORKS_ON_HEAD + FAILS_ON_HEAD, "failed", True),
    "head gives only NaN": (series([1, 1], [NAN, NAN]), "failed", True),
    "new and broken": (FAILS_ON_HEAD, "failed", True),
    "flaky before, broken now": (WORKS_ON_BASE + FAILS_ON_BASE + FAILS_ON_HEAD, "failed", True),
    "broken on both": (FAILS_ON_BASE + FAILS_ON_HEAD, "failed", False),
    "NaN on both": (series([NAN], [NAN]), "failed", False),
    "new": (WORKS_ON_HEAD, "added", False),
    "mended": (FAILS_ON_BASE + WORKS_ON_HEAD, "added", False),
    "deleted": (WORKS_ON_BASE, "removed", False),
    "broken, then deleted": (FAILS_ON_BASE, "removed", False),
    "flaky on base": (WORKS_ON_BASE + FAILS_ON_BASE + series([], [2] * 20), "regressed", True),
}


@pytest.mark.parametrize(("samples", "verdict", "fails"), PRESENCE.values(), ids=PRESENCE)
def test_only_what_head_broke_fails_the_gate(samples, verdict, fails):
    comparison = compare(samples + series([1], [1], "other", exact=True), GATED)
    row = finding(comparison, "b")
    assert (row.verdict, row.fails_gate) == (verdict, fails)
    assert comparison.gate is (GateResult.FAILED if fails else GateResult.PASSED)


def test_a_failure_gives_one_row_under_the_primary_metric():
    memory = series([9], [], metric="memory", unit="bytes", primary=False)
    row = only(memory + WORKS_ON_BASE + FAILS_ON_HEAD)
    assert (row.verdict, row.metric, row.unit, row.base) == (Verdict.FAILED, "time", "s", 1)


def test_without_a_gate_nothing_fails_it():
    comparison = compare(series([1], [2], "slow", exact=True) + FAILS_ON_HEAD, Policy())
    assert comparison.gate is None
    assert not any(row.fails_gate for row in comparison.findings)


@pytest.mark.parametrize("asked", [True, False])
def test_inconclusive_fails_the_gate_only_when_asked(asked):
    assert only(series([1], [1]), Policy(gate=Gate(fail_inconclusive=asked))).fails_gate is asked


def test_later_overrides_win_a_field_at_a_time_and_brackets_are_literal():
    overrides = (
        Override("sort*", threshold=0.5, judge=True, exact=True),
        Override("sort[1?]", threshold=0.05, fail_above=0.3),
    )
    samples = [s for n in ("sort[10]", "sort1") for s in series([1], [1.2], n, primary=False)]
    comparison = compare(samples, Policy(overrides=overrides, gate=Gate()))
    assert finding(comparison, "sort[10]").verdict is Verdict.REGRESSED
    assert finding(comparison, "sort1").verdict is Verdict.UNCHANGED
    assert comparison.gate is GateResult.PASSED


@pytest.mark.parametrize(("summary", "head"), [("best", 1), ("median", 2), ("mean", 4)])
def test_repeated_samples_are_one_process(summary, head):
    samples = [sample for value in (9, 1, 2) for sample in series([1], [value])]
    row = only(samples, Policy(summary=Summary(summary)))
    assert (row.head, row.rounds) == (head, 1)


def test_no_samples_give_no_findings():
    comparison = compare([], GATED)
    assert (comparison.rounds, comparison.findings, comparison.gate) == (0, (), None)


VALUES = st.floats() | st.sampled_from([0.0, 1.0, 1.5, 1e-300, 1e149])
STRAYS = st.builds(
    Sample,
    round=st.integers(0, 20),
    side=st.sampled_from(Side),
    benchmark=st.sampled_from("ab"),
    metric=st.sampled_from(["time", "size"]),
    unit=st.sampled_from(["s", ""]),
    value=VALUES,
    better=st.sampled_from([*Better, None]),
    primary=st.booleans(),
    exact=st.booleans(),
    failed=st.booleans(),
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(VALUES, VALUES), max_size=20), st.lists(STRAYS, max_size=6))
def test_any_samples_give_finite_numbers(pairs, strays):
    samples = series([base for base, _ in pairs], [head for _, head in pairs]) + strays
    replayed, reason = replay(samples, GATED)
    rows = *compare(samples, GATED).findings, *calibrate(samples, GATED, 6)
    for cell in (cell for row in rows for cell in astuple(row)):
        numbers = cell if isinstance(cell, tuple) else [cell]
        assert all(math.isfinite(number) for number in numbers if isinstance(number, float))
    if reason is StopReason.SETTLED:
        assert all(row.verdict is not Verdict.INCONCLUSIVE for row in replayed.findings)
