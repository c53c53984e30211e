"""The rounds in which a benchmark failed, and whether that is head's doing."""

from dataclasses import dataclass, field

import numpy as np

from benchfleet_shared.model.samples import Sample, Side
from benchfleet_shared.stats.arrays import Flags

_ONE_SIDED_99_5 = 2.6


@dataclass
class Failures:
    """One benchmark's failures. They are not by metric, as a failed process reports none."""

    samples: dict[Side, Sample] = field(default_factory=dict)
    """The first failure of each side that has one."""
    rounds: dict[Side, set[int]] = field(default_factory=lambda: {side: set() for side in Side})

    def add(self, sample: Sample, round_index: int) -> None:
        self.samples.setdefault(sample.side, sample)
        self.rounds[sample.side].add(round_index)

    def broken_by_head(self, rounds: int) -> Flags:
        """After each round, whether head has failed and base has not, or far less often."""
        base, head = (np.isin(np.arange(rounds), [*self.rounds[side]]) for side in Side)
        head_alone, base_alone = (head & ~base).cumsum(), (base & ~head).cumsum()
        lopsided = head_alone - base_alone > _ONE_SIDED_99_5 * np.sqrt(head_alone + base_alone)
        broken: Flags = lopsided | ((head.cumsum() > 0) & (base.cumsum() == 0))
        return broken
