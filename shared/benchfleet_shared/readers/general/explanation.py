"""Says what each column of a table was taken for, and why."""

from collections.abc import Iterator

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.units import parse_unit
from benchfleet_shared.readers.general.columns import ResultColumns
from benchfleet_shared.readers.general.metrics import MetricColumn, guessed_direction
from benchfleet_shared.readers.general.roles import AssignedColumns
from benchfleet_shared.readers.general.vocabulary import OUTCOMES, Meaning
from benchfleet_shared.readers.model import ColumnUse
from benchfleet_shared.tables.numbers import split_quantity

_UNUSED = {
    Meaning.REPEAT: "it numbers or dates the repeats",
    Meaning.INCIDENTAL: "it says where a row comes from",
    Meaning.SETUP: "it says where a row comes from",
    Meaning.REMARK: "it is a remark",
}


def column_uses(
    columns: ResultColumns, roles: AssignedColumns, options: ReaderOptions
) -> Iterator[ColumnUse]:
    uses = {
        roles.unit: ("each row's unit", "its heading"),
        roles.metric: ("each row's metric", "its heading"),
        roles.status: ("whether a row failed", "its heading"),
    }
    uses |= {part.column: ("name", part.reason) for part in roles.parts}
    uses |= {each.column: _of_metric(columns, each, roles, options) for each in roles.metrics}
    yield from (ColumnUse(e.key, "name", e.reason) for e in roles.parts if e.column is None)
    for index, heading in enumerate(columns.table.header):
        meaning = columns.meaning(index)
        if index in uses:
            yield ColumnUse(heading, *uses[index])
        elif meaning in OUTCOMES:
            yield ColumnUse(heading, "whether a row failed", "its heading")
        elif columns.is_numeric(index) and meaning not in _UNUSED:
            reason = "`metrics` lacks it" if options.metrics else "it restates the first metric"
            yield ColumnUse(heading, "not used", reason)
        else:
            reason = "`name` lacks it" if options.name else "it is not known to be a parameter"
            yield ColumnUse(
                heading, "not used", _UNUSED.get(meaning, reason) if meaning else reason
            )


def _of_metric(
    columns: ResultColumns, metric: MetricColumn, roles: AssignedColumns, options: ReaderOptions
) -> tuple[str, str]:
    unit, unit_source = _unit_and_source(columns, metric, roles)
    guess = guessed_direction(columns, metric)
    better = metric.options.better or guess or options.better
    facts = [f"in {unit}, from {unit_source}" if unit else "no unit"]
    if not better:
        varies = roles.unit is not None or roles.metric is not None
        facts.append(
            "each row gives its direction" if varies else "no direction; `better` gives one"
        )
    elif metric.options.better or not guess:
        facts.append(f"{better} is better, from `better`")
    else:
        facts.append(
            f"{better} is better, from its {'unit' if parse_unit(unit).better else 'heading'}"
        )
    if metric.options.exact or (metric.options.primary and (better or roles.unit is not None)):
        return f"metric {metric.name}, judged", "; ".join(facts)
    if better:
        if options.metrics:
            facts.append("`primary` would judge it")
        elif metric.heading.is_secondary:
            facts.append("an extreme, a spread or a reference is not judged")
        else:
            facts.append("`metrics` can have it judged")
    return f"metric {metric.name}, shown", "; ".join(facts)


def _unit_and_source(
    columns: ResultColumns, metric: MetricColumn, roles: AssignedColumns
) -> tuple[str, str]:
    quantities = filter(None, map(split_quantity, columns.table.columns[metric.column][:20]))
    is_main = metric is roles.metrics[0]
    sources = (
        (next((unit for _, unit in quantities), ""), "its cells"),
        (
            columns.table.columns[roles.unit][0] if roles.unit is not None and is_main else "",
            "its row",
        ),
        (metric.options.unit or "", "`unit`"),
        (_as_written(metric.heading.unit, columns.table.header[metric.column]), "its heading"),
    )
    return next((each for each in sources if each[0]), ("", ""))


def _as_written(unit: str, heading: str) -> str:
    start = heading.lower().rfind(unit.lower())
    return heading[start : start + len(unit)] if start >= 0 else unit
