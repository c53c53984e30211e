"""The random order of the sides in each round, on which the false-alarm guarantee rests."""

import random
from collections.abc import Iterator

from benchfleet_shared.model.samples import Side

OPENING_ROUNDS = 5
KEPT_OPENINGS = 1 - 2 / 2**OPENING_ROUNDS
"""The chance that the first coin flips are not all alike. It scales the false-alarm rate."""


def first_sides(seed: int) -> Iterator[Side]:
    """The side that goes first in each round, without end.

    An opening that is all one side is drawn again: in a short run, a steady advantage to going
    first would look exactly like a change.
    """
    coin = random.Random(seed)

    def flip() -> Side:
        return Side.BASE if coin.random() < 0.5 else Side.HEAD

    opening: list[Side] = []
    while len(set(opening)) < 2:
        opening = [flip() for _ in range(OPENING_ROUNDS)]
    yield from opening
    while True:
        yield flip()
