"""Converts units, as harnesses spell them, to one spelling and one scale."""

import re
from functools import lru_cache
from typing import NamedTuple

from benchfleet_shared.model.samples import Better

SECONDS = "s"
OPS_PER_SECOND = "ops/s"
BYTES = "bytes"
BYTES_PER_SECOND = "bytes/s"


class Unit(NamedTuple):
    """A parsed unit: its standard name, its direction, and the factor that converts to it."""

    name: str
    better: Better | None
    multiplier: float = 1.0
    divisor: float = 1.0
    """Kept apart from the multiplier because 1e9 is exact as a float and 1e-9 is not."""

    def convert(self, value: float) -> float:
        return value * self.multiplier / self.divisor


def _spelt(*groups: tuple[str, Unit]) -> dict[str, Unit]:
    return {spelling: unit for spellings, unit in groups for spelling in spellings.split()}


def _time(multiplier: float = 1.0, divisor: float = 1.0) -> Unit:
    return Unit(SECONDS, Better.LOWER, multiplier, divisor)


_TIMES = _spelt(
    ("ps psec picosecond picoseconds", _time(divisor=1e12)),
    ("ns nsec nsecs nanos nanosecond nanoseconds", _time(divisor=1e9)),
    ("us usec usecs micros microsecond microseconds", _time(divisor=1e6)),
    ("ms msec msecs millis millisecond milliseconds", _time(divisor=1e3)),
    ("s sec secs second seconds", _time()),
    ("min mins minute minutes", _time(60)),
    ("h hr hour hours", _time(3600)),
)
_PERIODS = _TIMES | _spelt(("day days", _time(86_400)))
_MULTIPLES = {"": 1.0} | {prefix: 1000.0**power for power, prefix in enumerate("kmgt", 1)}
_SIZES = (
    {"byte": 1.0, "bytes": 1.0}
    | {f"{prefix}b": multiple for prefix, multiple in _MULTIPLES.items()}
    | {f"{prefix}ib": 1024.0**power for power, prefix in enumerate("kmgt", 1)}
)
_OPERATIONS = dict.fromkeys(("", "1", "i", "it", "iter", "iters", "iterations", "operations"), 1.0)
_OPERATIONS |= {p + ops: multiple for p, multiple in _MULTIPLES.items() for ops in ("op", "ops")}
_RATE_WORDS = re.compile(r"[finpqrtw]ps|iops|[kmgt]?bps|[kmgtp]?flops|tops|[mg]lups")
_COST_WORDS = re.compile(r"allocs?|allocations?|cycles|instructions")


def direction(unit: str) -> Better | None:
    return parse_unit(unit).better


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit:
    """Parse a unit. Times, sizes and their rates get a standard name; others keep theirs.

    Case is ignored, since table headers vary: `MS` is milliseconds and `mb` is megabytes.
    """
    text = text.strip()
    folded = text.casefold().replace("μ", "u")
    amount, *per = (part.strip() for part in re.split(r"/|(?:^|[ _-])per[ _-]", folded))
    if re.match(r"[kKMG]b/", text):
        return Unit(text, Better.HIGHER)  # A lower-case b means bits.
    if len(per) == 1 and per[0] in _PERIODS:
        return _rate(text, amount, _PERIODS[per[0]])
    if amount not in _TIMES and not _PERIODS.keys().isdisjoint(per):
        return Unit(text, Better.HIGHER)  # Such as tokens/s/GPU.
    if amount in _TIMES:
        return _TIMES[amount]
    if amount in _SIZES:
        return Unit(BYTES, Better.LOWER, _SIZES[amount])
    if folded == "hz":
        return Unit(OPS_PER_SECOND, Better.HIGHER)
    if _RATE_WORDS.fullmatch(folded):
        return Unit(text, Better.HIGHER)
    return Unit(text, Better.LOWER if _COST_WORDS.fullmatch(amount) else None)


def _rate(text: str, amount: str, period: Unit) -> Unit:
    if amount in _TIMES:
        return Unit(text, _direction_of_times(_TIMES[amount].convert(1), period.convert(1)))
    for name, multiples in ((OPS_PER_SECOND, _OPERATIONS), (BYTES_PER_SECOND, _SIZES)):
        if amount in multiples:
            return Unit(name, Better.HIGHER, multiples[amount] * period.divisor, period.multiplier)
    return Unit(text, Better.HIGHER)


def _direction_of_times(amount_seconds: float, period_seconds: float) -> Better | None:
    """A simulation's speed is in `ns/day`, and its cost in `hour/ns`. `ms/s` could be either."""
    if amount_seconds < 1 and period_seconds >= 3600:
        return Better.HIGHER
    return Better.LOWER if period_seconds < 1 and amount_seconds >= 3600 else None
