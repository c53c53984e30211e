from itertools import islice

from benchfleet_shared.model.order import first_sides
from benchfleet_shared.model.samples import Side


def flips(seed, count):
    return list(islice(first_sides(seed), count))


def test_a_seed_fixes_the_order():
    assert flips(1, 50) == flips(1, 50) != flips(2, 50)


def test_every_opening_occurs_except_the_two_that_are_all_one_side():
    openings = {tuple(flips(seed, 5)) for seed in range(1000)}
    assert len(openings) == 30
    assert all(len(set(opening)) == 2 for opening in openings)


def test_the_coin_is_fair():
    assert 4850 < flips(0, 10_000).count(Side.BASE) < 5150
