"""What every reader returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.named_tests import NamedTests
from benchfleet_shared.model.samples import Better


class Answer(NamedTuple):
    """One way to settle a question about some output."""

    when: str
    """Such as "if they are repeats"."""
    keys: Mapping[str, object]
    """What to add under `results`."""


class ResultsError(InputError):
    """Output that cannot be read. The message names the source, the place and what was expected."""

    answers: tuple[Answer, ...] = ()
    """Set if the output could be read in several ways."""


class ColumnUse(NamedTuple):
    """What a general reader made of one column, for `parse` to show."""

    column: str
    use: str
    reason: str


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
    warnings: tuple[str, ...] = ()
    """Those of the notes that say that a result may be missing or misread. Reports show them."""
    former_names: Mapping[str, str] = field(default_factory=dict)
    """Maps the shorter name that release 0.1.0 gave a benchmark to its present name."""
    columns: tuple[ColumnUse, ...] = ()
    has_repeats: bool = False
    """Whether one name is known to be one benchmark, in this output and in others like it."""
    tests: NamedTests | None = None
    """The tests that the measurements count, if the output names them."""
