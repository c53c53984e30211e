"""The search of a bisection, on histories whose levels are known."""

import math
import random
from itertools import pairwise

import pytest

from benchfleet_coordinator.batches.backfills import coarse_first, evenly_spaced
from benchfleet_coordinator.batches.commit_graph import CommitGraph
from benchfleet_coordinator.batches.search import MAX_STEPS, false_alarm_share, search
from benchfleet_coordinator.batches.steps import Purpose, Question, Row, Step
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.verdicts import Finding, Interval, Verdict

ROW = Row("parse", "time")


def line(count):
    names = [str(n) for n in range(count + 1)]
    return CommitGraph(names[0], names[-1], {new: [old] for old, new in pairwise(names)})


def steps_at(**sizes):
    """The level of a commit in a line, where `at_7=1.05` makes commit 7 slower by 5%."""
    return lambda sha: math.prod(v for k, v in sizes.items() if int(sha) >= int(k[3:]))


def bisect(graph, level, noise=0.001, broken=(), seed=0):
    """Returns the search's result and its steps. Each interval is 3.5 standard errors wide."""
    chance, steps = random.Random(seed), []
    question = Question(graph.good, graph.bad, Purpose.ENDS, 1)
    while question:
        base, head, _, effort = question
        error = noise / math.sqrt(effort)
        size = math.log(level(head) / level(base)) + chance.gauss(0, error)
        ends = Interval(math.expm1(size - 3.5 * error), math.expm1(size + 3.5 * error))
        finding = Finding(
            *ROW,
            "s",
            Better.LOWER,
            verdict=Verdict.INCONCLUSIVE,
            change=math.expm1(size),
            interval=ends,
        )
        failed = next((each for each in (head, base) if each in broken), None)
        steps.append(
            Step(str(len(steps)), base, head, {} if failed else {ROW: finding}, broken=failed)
        )
        progress = search(graph, Policy(), steps)
        question = progress.question
    return progress, steps


def found(progress):
    return sorted((each.kind, *each.commits) for each in progress.origins)


@pytest.mark.parametrize("size", [1.05, 0.7])
@pytest.mark.parametrize("culprit", [1, 2, 31, 32, 33, 63, 64])
def test_one_step_is_found_and_confirmed_against_its_parent(culprit, size):
    progress, steps = bisect(line(64), steps_at(**{f"at_{culprit}": size}))
    assert found(progress) == [("culprit", str(culprit))]
    assert (steps[-1].base, steps[-1].head) == (str(culprit - 1), str(culprit))
    assert len(steps) == 8


def test_with_no_change_nothing_is_searched():
    progress, steps = bisect(line(64), steps_at())
    assert (found(progress), progress.inconclusive, len(steps)) == ([], [], 1)


def test_a_commit_that_does_not_build_is_passed_over_or_widens_the_answer():
    progress, _ = bisect(line(64), steps_at(at_40=1.05), broken={"32", "48"})
    assert (found(progress), progress.skipped[0]) == ([("culprit", "40")], "32")
    progress, _ = bisect(line(64), steps_at(at_40=1.05), broken={"39", "40"})
    assert found(progress) == [("range", "39", "40", "41")]


@pytest.mark.parametrize("sizes", [(1.1, 1.1), (1.3, 1.06), (1.06, 1.3), (1.3, 0.9), (2, 1.06)])
def test_two_steps_are_both_found(sizes):
    progress, _ = bisect(line(64), steps_at(at_11=sizes[0], at_50=sizes[1]))
    assert found(progress) == [("culprit", "11"), ("culprit", "50")]


def test_many_large_steps_are_no_drift():
    progress, _ = bisect(line(64), steps_at(**{f"at_{n}": 1.2 for n in range(10, 70, 10)}))
    assert found(progress) == [("culprit", str(n)) for n in range(10, 70, 10)]


def test_a_change_that_was_undone_is_not_blamed():
    progress, _ = bisect(line(7), steps_at(at_3=2, at_5=0.5, at_7=1.2))
    assert found(progress) == [("culprit", "7")]


def test_ends_that_stay_inconclusive_get_more_rounds_before_the_search_is_given_up():
    progress, steps = bisect(line(8), steps_at(), noise=0.02, seed=2)
    assert (found(progress), len(progress.inconclusive)) == ([], 1)
    assert len(steps) > 1


def test_a_branch_is_not_blamed_for_what_it_took_in_from_before_the_good_end():
    parents = {
        "fork": ["root"],
        "sync": ["fork", "good"],
        "true": ["sync"],
        "bad": ["good", "true"],
    }
    levels = {"root": 1, "fork": 1, "good": 2, "sync": 2, "true": 2.1, "bad": 2.1}
    progress, _ = bisect(CommitGraph("good", "bad", parents), levels.get)
    assert found(progress) == [("culprit", "true")]


def test_a_gradual_drift_names_no_commit():
    progress, _ = bisect(line(64), lambda sha: 1.003 ** int(sha))
    [origin] = progress.origins
    assert (origin.kind, origin.before, origin.after) == ("drift", "0", "64")


MERGED = CommitGraph(
    "good",
    "bad",
    {"a": ["good"], "x": ["good"], "y": ["x"], "z": ["y"], "merge": ["a", "z"], "bad": ["merge"]},
)


def test_a_culprit_is_followed_into_the_branch_that_was_merged():
    progress, _ = bisect(MERGED, lambda sha: 1.2 if sha in ("y", "z", "merge", "bad") else 1)
    assert (found(progress), progress.origins[0].merge) == ([("culprit", "y")], "merge")


def test_a_merge_of_two_harmless_sides_is_itself_the_culprit():
    progress, _ = bisect(MERGED, lambda sha: 1.2 if sha in ("merge", "bad") else 1)
    assert found(progress) == [("culprit", "merge")]


@pytest.mark.parametrize(("noise", "least_found"), [(0.008, 190), (0.02, 0)])
def test_under_noise_a_wrong_commit_is_never_named(noise, least_found):
    right = 0
    for seed in range(200):
        culprit = str(seed % 64 + 1)
        progress, _ = bisect(line(64), steps_at(**{f"at_{culprit}": 1.05}), noise, seed=seed)
        named = [each.after for each in progress.origins if each.kind == "culprit"]
        assert named in ([], [culprit])
        right += bool(named)
    assert right >= least_found


@pytest.mark.parametrize(("other", "unsearched"), [(0.03, ["render"]), (0.15, [])])
def test_a_change_that_is_tiny_beside_the_largest_gets_no_step_of_its_own(other, unsearched):
    def step(base, head, parse, render):
        rows = {ROW: parse, Row("render", "time"): render}
        findings = {
            row: Finding(
                *row,
                "s",
                Better.LOWER,
                verdict=Verdict.REGRESSED,
                change=n,
                interval=Interval(n, n),
            )
            for row, n in rows.items()
        }
        return Step("", base, head, findings)

    steps = [step("0", "2", 7, other), step("0", "1", 7, 0)]
    assert search(line(2), Policy(), steps).question[:2] == ("0", "1")
    progress = search(line(2), Policy(), [*steps, step("0", "1", 7, 0)])
    assert (found(progress), progress.unsearched) == ([("culprit", "1")], unsearched)
    assert bool(progress.question) != bool(unsearched)


def test_the_steps_share_one_false_alarm_rate():
    assert 0.9 < sum(false_alarm_share(n) for n in range(1, MAX_STEPS + 1)) <= 1


def test_a_backfill_is_evenly_spaced_and_any_start_of_it_spans_the_range():
    assert coarse_first(evenly_spaced(range(101), 5)) == [100, 0, 50, 75, 25]
    assert coarse_first(evenly_spaced(range(3), 20)) == [2, 0, 1]
    assert coarse_first(evenly_spaced(range(3), 1)) == [2]
