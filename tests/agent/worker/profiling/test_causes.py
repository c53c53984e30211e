"""Which functions are named, on samples drawn from known shares."""

import random
from collections import Counter

import pytest

from benchfleet_agent.worker.profiling.causes import SideProfile, find_causes
from benchfleet_shared.model.stacks import Frame


def sampled(chance, times, samples=3000, seconds=None):
    """`times` has the own time of each stack, written as its functions joined by `;`."""
    stacks = [
        tuple(Frame(e, "/lib.py" if e.startswith("lib") else "a.py") for e in text.split(";"))
        for text in times
    ]
    drawn = Counter(chance.choices(stacks, list(times.values()), k=samples))
    return SideProfile([drawn], seconds or sum(times.values()))


def named(base, head, is_plausible=lambda _: True):
    return [each.function.function for each in find_causes(base, head, 0.005, is_plausible)]


TIMES = {"hot": 60, "warm": 20, "cool": 5} | {f"other{n}": 1 for n in range(15)}


def test_a_small_function_that_doubled_is_named_first_and_nearly_always_alone():
    chance = random.Random(1)
    found = [
        named(sampled(chance, TIMES), sampled(chance, TIMES | {"cool": 12})) for _ in range(50)
    ]
    assert all(each[0] == "cool" for each in found)
    assert sum(len(each) > 1 for each in found) <= 1


def test_sampling_noise_is_no_cause():
    chance = random.Random(2)
    assert not any(
        named(sampled(chance, TIMES, 300), sampled(chance, TIMES, 300, 103)) for _ in range(200)
    )


def test_a_change_that_the_profiler_cannot_see_is_not_laid_on_the_hottest_function():
    chance = random.Random(3)
    base, head = sampled(chance, TIMES), sampled(chance, TIMES, seconds=200)
    assert named(base, head, is_plausible=lambda _: False) == []


def test_a_function_that_is_the_whole_benchmark_is_named():
    chance = random.Random(4)
    assert named(sampled(chance, {"only": 100}), sampled(chance, {"only": 110})) == ["only"]


def test_a_librarys_time_counts_for_its_caller_in_the_repository():
    chance = random.Random(5)
    base = sampled(chance, {"a;b": 50, "a;c": 50})
    head = sampled(chance, {"a;b": 50, "a;c": 50, "a;c;lib_sort;lib_compare": 40})
    [cause] = find_causes(base, head, 0, lambda _: True)
    assert (cause.function.function, cause.callee) == ("c", "lib_sort")
    assert cause.head - cause.base == pytest.approx(40, abs=5)


def test_weights_that_vary_between_runs_are_noise_however_large_they_are():
    def side(*shares):
        runs = [
            Counter({(Frame("a"),): n * 10**6, (Frame("b"),): (100 - n) * 10**6}) for n in shares
        ]
        return SideProfile(runs, 100)

    assert named(side(20, 50, 35), side(55, 25, 45)) == []


def test_an_untimed_set_up_that_holds_most_of_the_samples_is_not_named():
    chance = random.Random(6)
    base = sampled(chance, {"set_up": 80, "work": 20}, seconds=20)
    head = sampled(chance, {"set_up": 80, "work": 30}, seconds=30)
    assert named(base, head) == ["work"]


def test_a_function_that_got_faster_does_not_explain_a_slowdown_by_itself():
    chance = random.Random(9)
    many = {f"small{n}": 1 for n in range(95)}
    base, head = sampled(chance, many | {"cool": 5}), sampled(chance, many, seconds=110)
    assert named(base, head) == []
