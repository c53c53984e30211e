"""When a gate passes, and the advice when it cannot."""

import re

import pytest

from benchfleet_shared.model.policy import Gate, Override, Policy
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.verdicts import GateResult, Verdict
from benchfleet_shared.reports.answer import first_line
from benchfleet_shared.stats.comparison import compare
from benchfleet_shared.stats.stopping import Experiment
from benchfleet_shared.stats.table import by_round
from tests.shared.stats.simulated import failure, finding, normal, series, simulate, two_peaked

GATED = Policy(gate=Gate())


def test_too_few_rounds_name_the_budget_that_would_do():
    comparison = compare(series([1] * 3, [3] * 3), GATED, seconds_per_round=20)
    assert comparison.gate is None
    assert "got 3; use --budget 4m, or measure fewer benchmarks with --bench" in comparison.unjudged


def test_one_rounds_ratio_is_not_shown_as_a_change():
    samples = series([1], [28]) + series([1], [28], metric="rate", primary=False)
    for row in compare(samples, GATED).findings:
        assert (row.base, row.head, row.change, row.difference) == (1, 28, None, None)


def test_rows_that_were_judged_do_not_pass_for_those_that_had_too_few_rounds():
    exact, suspect = series([1], [1], "size", exact=True), series([1] * 20, [1] * 20, "suspect")
    assert "got 3" in compare(exact + suspect + series([1] * 3, [1] * 3), GATED).unjudged


def test_a_regression_fails_the_gate_whatever_else_had_too_few_rounds():
    comparison = compare(series([1], [2], "size", exact=True) + series([1], [1]), GATED)
    assert (comparison.gate, comparison.unjudged) == (GateResult.FAILED, "")


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (
            series([1] * 9, [], metric="old") + series([], [1] * 9, metric="new"),
            "different metrics",
        ),
        ([failure(Side.BASE), failure(Side.HEAD)], "no benchmark works on both sides"),
        ([failure(Side.BASE), *series([], [1] * 9)], "no benchmark works on base"),
    ],
)
def test_nothing_compared_is_no_pass(samples, words):
    comparison = compare(samples, GATED)
    assert comparison.gate is None
    assert words in comparison.unjudged


def test_an_ignored_benchmark_does_not_excuse_the_others_from_being_compared():
    samples = series([1] * 9, [1] * 9) + series([1] * 9, [], "old") + series([], [1] * 9, "new")
    policy = Policy(overrides=(Override("b", judge=False),), gate=Gate())
    assert "aliases" in compare(samples, policy).unjudged


def test_a_benchmark_with_no_direction_is_counted_in_the_first_line():
    samples = series([1] * 20, [1] * 20) + series([1] * 20, [9] * 20, "score", better=None)
    assert "1 benchmark could not be compared" in first_line(compare(samples, GATED))


def failing_in(base_rounds, head_rounds):
    base, head = ([None if n in e else 1 for n in range(1, 31)] for e in (base_rounds, head_rounds))
    failures = [failure(Side.BASE, n) for n in base_rounds]
    return series(base, head) + failures + [failure(Side.HEAD, n) for n in head_rounds]


def test_failing_far_more_often_than_base_is_heads_doing():
    assert finding(compare(failing_in([1], [2, 3]), GATED), "b").verdict is Verdict.UNCHANGED
    row = finding(compare(failing_in([1], range(2, 20)), GATED), "b")
    assert (row.verdict, row.fails_gate) == (Verdict.FAILED, True)


def test_a_steady_count_regresses_in_five_rounds_beside_noisy_times():
    allocations = series([3] * 5, [4] * 5, "b0", "allocations", "allocs/op", primary=False)
    policy = Policy(overrides=(Override(metric="allocations", judge=True),))
    worst = compare(simulate(two_peaked, 5, 20) + allocations, policy).findings[0]
    assert (worst.metric, worst.verdict) == ("allocations", Verdict.REGRESSED)


@pytest.mark.parametrize("noise", [normal, two_peaked])
@pytest.mark.parametrize("max_rounds", [20, 200])
def test_advice_never_asks_for_more_rounds_than_the_suite_allows(noise, max_rounds):
    rows = compare(simulate(noise, 15, 20), Policy(max_rounds=max_rounds), 2).findings
    notes = [row.note for row in rows if row.verdict is Verdict.INCONCLUSIVE]
    assert notes
    for note in notes:
        assert max(map(int, re.findall(r"(\d+) rounds", note.replace(",", "")))) <= max_rounds
        assert re.search(r"--budget|--threshold|`ignore`", note)


def test_suspects_are_the_open_rows_that_lean_one_way():
    experiment = Experiment(Policy())
    steady, swinging = series([1] * 3, [1.001] * 3, "steady"), series([1] * 3, [2, 0.5, 2], "noisy")
    for samples in by_round(steady + swinging + series([1] * 3, [1.5] * 3, "slower")):
        experiment.add_round(samples)
    assert experiment.suspects() == {"slower"}
