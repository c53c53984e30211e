"""A run's results as CSV, with a line for each row of each cell."""

from benchfleet_shared.charts.rows import findings
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.verdicts import Finding
from benchfleet_shared.tables.spreadsheet import escape_formula, quote_cell
from benchfleet_shared.v1 import control_pb2 as pb

_HEADER = (
    "job,cell,benchmark,metric,unit,better,primary,verdict,"
    "base,head,change,low,high,difference,rounds,fails_gate,accepted,note"
)
_Value = str | float | None


def results_csv(run: pb.Run) -> str:
    lines = [
        ",".join(map(_cell, (job.id, cell_label(job.cell), *_values(each))))
        for job in run.jobs
        for each in findings(job)
    ]
    return "\n".join([_HEADER, *lines, ""])


def _values(row: Finding) -> tuple[_Value, ...]:
    ends = (row.interval.low, row.interval.high) if row.interval else (None, None)
    return (
        *(row.name, row.metric, row.unit, row.better or "none", row.primary, row.verdict),
        *(row.base, row.head, row.change, *ends, row.difference, row.rounds),
        *(row.fails_gate, row.accepted.reason if row.accepted else "", row.note),
    )


def _cell(value: _Value) -> str:
    if isinstance(value, str):
        return quote_cell(escape_formula(value))
    return "" if value is None else str(value).lower()
