"""Which mode the warm-up leads to, and what the report says of it."""

from dataclasses import replace

import pytest

from benchfleet_agent.executors.contract import Usage
from benchfleet_agent.worker.gpus.monitor import GpuUse
from benchfleet_agent.worker.measuring.activity import Activity
from benchfleet_agent.worker.measuring.modes.selection import ModeSelector
from benchfleet_agent.worker.measuring.results import whole_command
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.model.samples import Side
from benchfleet_shared.readers import Results
from tests.agent.worker.measuring.jobs import plan_of

USAGE = Usage(0, 1, 1, left_processes=False, voluntary_switches=10)
COMPUTES = SideResult(whole_command("bench", USAGE), USAGE, activity=Activity(polls=100))
WALL_TIME_ONLY = Results("custom-json", COMPUTES.results.measurements[:1])


def warm_up(**head):
    return {Side.HEAD: replace(COMPUTES, **head), Side.BASE: COMPUTES}


def choose(*warm_ups, can_pin=True, results=None, **measure):
    """The choice, and how many rounds it took. The last warm-up round repeats."""
    selector = ModeSelector(plan_of(results=results, measure=measure), can_pin)
    rounds = 0
    while selector.needs_a_round():
        selector.observe(warm_ups[min(rounds, len(warm_ups) - 1)])
        rounds += 1
    return selector.choice(), rounds


def test_a_duet_is_checked_even_if_the_suite_asks_for_no_warm_up():
    choice, rounds = choose(warm_up(), mode="duet", warmup=0)
    assert (choice.mode.name, choice.pinned, choice.caveat, rounds) == ("duet", True, None, 1)


@pytest.mark.parametrize(
    ("observed", "reason"),
    [
        ({Side.HEAD: COMPUTES}, "there is only one side"),
        (warm_up(gpu_use=GpuUse([], None, None, None)), "the job uses a GPU"),
        (warm_up(results=WALL_TIME_ONLY), "the harness reports no metric named cpu-time"),
        (warm_up(activity=Activity(polls=3)), "the command ends too soon"),
        (warm_up(activity=Activity(100, parallel=0.5)), "head works on several threads"),
        (warm_up(activity=Activity(100, waiting=0.4)), "head waits 40% of the time"),
        (warm_up(activity=Activity(100, waiting=0.05)), "head waits more than base"),
        (warm_up(usage=replace(USAGE, voluntary_switches=500)), "head waits more than base"),
    ],
)
def test_a_duet_that_would_mislead_falls_back_after_three_checks(observed, reason):
    choice, rounds = choose(observed, mode="duet")
    assert (choice.mode.name, rounds) == ("interleaved", 3)
    assert choice.caveat.startswith(
        f"The sides ran one after the other, not as a duet, because {reason}"
    )


def test_a_duet_needs_an_executor_that_can_pin():
    choice, _ = choose(warm_up(), can_pin=False, mode="duet")
    assert (choice.mode.name, choice.pinned) == ("interleaved", False)
    assert "cannot pin" in choice.caveat


def test_one_clean_round_outweighs_a_cold_one_before_it_and_a_noisy_one_after():
    waits = warm_up(activity=Activity(100, waiting=0.4))
    choice, rounds = choose(waits, warm_up(), waits, mode="duet", warmup=3)
    assert (choice.mode.name, rounds) == ("duet", 3)


def test_a_quieter_mode_is_suggested_only_once_it_has_passed_its_check():
    assert "--mode duet" in choose(warm_up())[0].caveat
    assert choose(warm_up(activity=Activity(100, waiting=0.4)))[0].caveat is None
    assert choose(warm_up(), warmup=0)[0].caveat is None


@pytest.mark.parametrize(
    ("observed", "settings", "pinned"),
    [
        (warm_up(), {}, True),
        (warm_up(), {"pin": False}, False),
        (warm_up(), {"results": {}}, False),
        (warm_up(activity=Activity(100, parallel=0.05)), {}, False),
    ],
)
def test_interleaving_pins_only_a_whole_command_that_uses_one_thread(observed, settings, pinned):
    assert choose(observed, **settings)[0].pinned == pinned
