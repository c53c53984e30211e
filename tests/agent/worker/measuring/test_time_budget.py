"""Which kind of round the budget goes to next."""

from benchfleet_agent.worker.measuring.time_budget import TimeBudget
from benchfleet_shared.model.policy import Policy


def kinds(budget, *, share=0.05, start_up=0.5, policy=None):
    """A letter for each round, where a full one takes ten seconds."""
    planned, letters = TimeBudget(policy or Policy(), guaranteed_rounds=1), ""
    while len(letters) < 200 and (coming := planned.next_round(budget, share)):
        if coming.for_suspects:
            seconds = start_up + (10 - start_up) * share
            planned.add_suspects_round(seconds, share)
        else:
            planned.add_full_round(seconds := 10)
        budget -= seconds
        letters += "s" if coming.for_suspects else "F"
    return letters


def test_suspects_come_first_but_every_benchmark_gets_its_fewest_rounds():
    letters = kinds(70)
    assert letters.startswith("FFFssssssssss")
    assert letters.count("F") == 5


def test_a_budget_too_short_for_all_goes_to_the_suspects():
    assert kinds(45).strip("s") == "FFF"
    assert kinds(45).count("s") >= 14


def test_suspects_that_never_settle_get_about_half_of_the_time():
    assert kinds(200).count("F") == 10


def test_rounds_stay_full_where_narrowing_gains_nothing():
    assert kinds(100, share=0) == kinds(100, share=0.8) == "F" * 10
    assert kinds(100, start_up=9).count("s") == 1
    assert set(kinds(3000)) == {"F"}


def test_min_rounds_that_the_suite_sets_come_before_suspects():
    assert kinds(200, policy=Policy(min_rounds=8)).startswith("F" * 8 + "s")
