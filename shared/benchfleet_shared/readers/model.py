"""What every reader returns."""

from dataclasses import dataclass
from typing import NamedTuple

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.samples import Better


class ResultsError(InputError):
    """Output that cannot be read. The message names the source, the place and what was expected."""


class Measurement(NamedTuple):
    """One metric of one benchmark as one process reported it, in a normalised unit.

    It is a tuple because a large suite makes hundreds of thousands of them.
    """

    name: str
    metric: str
    unit: str
    better: Better | None
    value: float | None
    """The central value; None when the benchmark failed."""
    samples: tuple[float, ...] = ()
    """The harness's inner iterations, if it prints them."""
    best: float | None = None
    """The best iteration, if the harness states it without printing them all."""
    mean: float | None = None
    """The mean, if the harness states it beside a median."""
    primary: bool = True
    exact: bool = False
    failed: bool = False


@dataclass(frozen=True)
class Results:
    """The measurements read from one output, or merged from several."""

    format: str
    measurements: tuple[Measurement, ...]
    """Never empty. A benchmark's primary metric comes first; (name, metric) is unique."""
    notes: tuple[str, ...] = ()
    """What the reader assumed or left out, for the person who sets up the suite."""
