"""The options that choose a suite and override its `measure` settings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import typer

from benchctl.commands.options import Inputs, SuiteName, parse_pairs
from benchfleet_shared.model.plan import MeasureOptions, Mode
from benchfleet_shared.text.quantities import parse_duration, parse_percent

ModeOption = Annotated[
    Mode | None,
    typer.Option(
        "--mode",
        help="How to run base and head: one after the other (interleaved), at once on one core "
        "(duet), in alternating slices (lockstep), or in the quietest sound way (auto).",
    ),
]
Budget = Annotated[
    str | None,
    typer.Option("--budget", metavar="TIME", help="The most time to spend measuring, such as 90s."),
]
Threshold = Annotated[
    str | None,
    typer.Option(
        "--threshold", metavar="PERCENT", help="The smallest change that matters, such as 2%."
    ),
]
Bench = Annotated[
    list[str] | None,
    typer.Option(
        "--bench",
        metavar="PATTERN",
        help="Measure only the benchmarks with this name, or this part of a name; "
        "* matches any text. Repeatable.",
    ),
]
Explain = Annotated[
    bool,
    typer.Option(
        "--explain", help="Profile what changed, and name the functions that hold the change."
    ),
]


@dataclass(frozen=True)
class SuiteOptions:
    """The options of every command that starts a run: which suite, and how to measure it."""

    suite: SuiteName = None
    inputs: Inputs = None
    bench: Bench = None
    mode: ModeOption = None
    budget: Budget = None
    threshold: Threshold = None

    def input_values(self) -> dict[str, str]:
        return parse_pairs("--input", self.inputs)

    def measure_options(self) -> MeasureOptions:
        return parse_measure_options(self.mode, self.budget, self.threshold, self.bench)


def parse_measure_options(
    mode: Mode | None,
    budget: str | None,
    threshold: str | None,
    benchmarks: Iterable[str] | None = None,
) -> MeasureOptions:
    return MeasureOptions(
        mode=mode,
        budget_seconds=None if budget is None else parse_duration(budget),
        threshold=None if threshold is None else parse_percent(threshold),
        benchmarks=tuple(benchmarks or ()),
    )
