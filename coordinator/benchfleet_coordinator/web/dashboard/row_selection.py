"""Filters and sorts the rows of a job's results."""

import math
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from benchfleet_shared.charts.labels import natural_order
from benchfleet_shared.charts.rows import findings
from benchfleet_shared.model.verdicts import Finding, Verdict
from benchfleet_shared.v1 import control_pb2 as pb


class RowOrder(StrEnum):
    """An order for rows. The values are part of the page's URLs."""

    VERDICT = "verdict"
    NAME = "name"
    WORSE = "worse"
    BETTER = "better"
    VALUE = "value"
    INTERVAL = "interval"


ORDER_LABELS = {
    RowOrder.VERDICT: "Verdict",
    RowOrder.NAME: "Name",
    RowOrder.WORSE: "Worst change",
    RowOrder.BETTER: "Best change",
    RowOrder.VALUE: "Largest value",
    RowOrder.INTERVAL: "Widest interval",
}


@dataclass(frozen=True)
class RowSelection:
    """The rows that a reader asked for, and their order."""

    text: str = ""
    """Words that must all occur in the benchmark's name or its metric's, in any case."""
    verdict: Verdict | None = None
    order: RowOrder = RowOrder.VERDICT

    @property
    def is_default(self) -> bool:
        return self == RowSelection()

    def apply(self, job: pb.Job) -> pb.Job:
        """Return the job with only the selected rows, so that its table and charts agree."""
        if self.is_default:
            return job
        rows = findings(job)
        kept = [index for index, each in enumerate(rows) if self._matches(each)]
        kept.sort(key=lambda index: self._sort_key(rows[index]))
        selected = pb.Job()
        selected.CopyFrom(job)
        del selected.comparison.findings[:]
        selected.comparison.findings.extend(job.comparison.findings[index] for index in kept)
        return selected

    def _matches(self, row: Finding) -> bool:
        names = f"{row.name} {row.metric}".casefold()
        has_words = all(word in names for word in self.text.casefold().split())
        return has_words and self.verdict in (None, row.verdict)

    def _sort_key(self, row: Finding) -> Any:
        """A row that lacks the figure goes last."""
        match self.order:
            case RowOrder.NAME:
                return natural_order(row.name.casefold()), not row.primary
            case RowOrder.WORSE:
                return math.inf if row.change is None else -row.log_cost(row.change)
            case RowOrder.BETTER:
                return math.inf if row.change is None else row.log_cost(row.change)
            case RowOrder.VALUE:
                return row.head is None, not row.primary, row.unit, -(row.head or 0)
            case RowOrder.INTERVAL:
                return row.interval.low - row.interval.high if row.interval else math.inf
        return 0  # They are stored worst first.


def verdict_counts(job: pb.Job) -> dict[Verdict, int]:
    """The number of the job's rows with each verdict, worst first."""
    counts = Counter(each.verdict for each in findings(job))
    return {each: counts[each] for each in Verdict if counts[each]}
