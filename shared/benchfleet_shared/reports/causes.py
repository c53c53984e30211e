"""What profiling showed, as the text that the terminal, Markdown and HTML reports share."""

from collections.abc import Iterable
from typing import NamedTuple

from benchfleet_shared.reports.phrases import list_in_brief
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1.jobs_pb2 import Explanation, FunctionChange

TITLE = "Where the time changed"
IN_DIFF = "in the diff"
FOOTNOTE = (
    "These are a function's own times in one call of the benchmark. They include its calls of code "
    "outside the repository."
)


class CauseRow(NamedTuple):
    """One function of one benchmark, as text."""

    benchmark: str
    """Empty if it is that of the row above."""
    function: str
    place: str
    in_diff: bool
    callee: str
    """Such as "mostly in json.dumps". It may be empty."""
    base: str
    head: str
    change: str


def rows(explanations: Iterable[Explanation]) -> list[CauseRow]:
    return [
        _row("" if index else each.benchmark, cause)
        for each in explanations
        for index, cause in enumerate(each.causes)
    ]


def notes(explanations: Iterable[Explanation], prefix: str = "") -> list[tuple[str, str]]:
    """Returns each distinct note, after the names of the benchmarks that have it, less `prefix`."""
    names: dict[str, list[str]] = {}
    for each in explanations:
        if each.note:
            names.setdefault(each.note, []).append(each.benchmark.removeprefix(prefix))
    return [(list_in_brief(which), note) for note, which in names.items()]


def _row(benchmark: str, cause: FunctionChange) -> CauseRow:
    change = cause.head - cause.base
    return CauseRow(
        benchmark,
        cause.function,
        f"{cause.file}:{cause.line}" if cause.line else cause.file,
        cause.in_diff,
        cause.callee and f"mostly in {cause.callee}",
        format_value(cause.base, "s"),
        format_value(cause.head, "s"),
        f"{'+' if change > 0 else ''}{format_value(change, 's')}",
    )
