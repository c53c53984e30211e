"""The options that overrule a suite's `measure`."""

from collections.abc import Iterable
from typing import Annotated

import typer

from benchfleet_shared.model.plan import MeasureOptions, Mode
from benchfleet_shared.text.quantities import parse_duration, parse_percent

ModeOption = Annotated[
    Mode | None, typer.Option("--mode", help="Run the sides in turns, or at once on one core.")
]
Budget = Annotated[
    str | None,
    typer.Option("--budget", metavar="TIME", help="The most time to measure, as in 90s."),
]
Threshold = Annotated[
    str | None,
    typer.Option("--threshold", metavar="PERCENT", help="The least change that matters, as in 2%."),
]
Bench = Annotated[
    list[str] | None,
    typer.Option(
        "--bench",
        metavar="PATTERN",
        help="Measure only the benchmarks with this name, or this part of one; * is any text. "
        "Repeatable.",
    ),
]


def parse_adjustments(
    mode: Mode | None,
    budget: str | None,
    threshold: str | None,
    benchmarks: Iterable[str] | None = None,
    from_head: Iterable[str] | None = None,
) -> MeasureOptions:
    return MeasureOptions(
        mode=mode,
        budget_seconds=None if budget is None else parse_duration(budget),
        threshold=None if threshold is None else parse_percent(threshold),
        from_head=tuple(from_head or ()),
        benchmarks=tuple(benchmarks or ()),
    )
