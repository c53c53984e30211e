"""Decides what each column of a dated table holds, from the options, headings and cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from benchctl.history_files.dates import is_date, is_time_of_day
from benchctl.history_files.headings import (
    ColumnRole,
    columns_for,
    is_incidental,
    is_processor,
    is_software,
)
from benchctl.history_files.options import ImportOptions
from benchfleet_shared.tables.headings import find_column
from benchfleet_shared.tables.numbers import MISSING, is_mostly_numbers, is_number
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import ReadError, quote_all
from benchfleet_shared.text.suggest import did_you_mean

_MAY_BE_DIGITS = (
    ColumnRole.NAME,
    ColumnRole.COMMIT,
    ColumnRole.BRANCH,
    ColumnRole.SUITE,
    ColumnRole.VARIANT,
    ColumnRole.STATUS,
)


@dataclass(frozen=True)
class TableLayout:
    """The headings of a dated table, sorted by what their columns hold."""

    date: str
    time_of_day: str | None
    """The time of day, if it has a column of its own."""
    roles: dict[ColumnRole, list[str]]
    values: list[str]
    others: list[str]
    """Columns of text whose headings have no known meaning."""
    unread: list[str]


def find_layout(table: Table, options: ImportOptions) -> TableLayout:
    values = [_require_column(table, name, "--value-column") for name in options.value_columns]
    roles = _roles_from_options(table, options)
    chosen = {*values, *roles[ColumnRole.NAME], *roles[ColumnRole.VARIANT]}
    # Each step below takes its columns out of this list.
    rest = [name for name in table.header if name not in chosen and any(_filled(table.cells(name)))]

    dated = [name for name in rest if _is_dated(table.cells(name), name)]
    date = _date_column(table, dated, options)
    times = [name for name in rest if all(map(is_time_of_day, _filled(table.cells(name))))]
    has_time = any(":" in cell for cell in table.cells(date))
    time_of_day = None if has_time else next(iter(columns_for(ColumnRole.DATE, times)), None)
    unread = [name for name in dated + times if name not in (date, time_of_day)]
    rest = [name for name in rest if name not in (date, *dated, *times)]

    numeric = [n for n in rest if is_mostly_numbers(table.cells(n)) and not is_software(n)]
    textual = [name for name in rest if name not in numeric]
    for role, columns in roles.items():
        if not columns:
            columns += columns_for(role, rest if role in _MAY_BE_DIGITS else textual)[:1]
    if not roles[ColumnRole.HARDWARE]:
        roles[ColumnRole.HARDWARE] = sorted(filter(is_processor, textual))
    rest = [name for name in rest if not any(name in columns for columns in roles.values())]

    unread += [name for name in rest if is_incidental(name) or (values and name in numeric)]
    rest = [name for name in rest if name not in unread]
    values = list(dict.fromkeys(values)) or [name for name in rest if name in numeric]
    if not values:
        problem = f"no column holds numbers, among {quote_all(table.header)}"
        raise ReadError("", problem, "name one with --value-column")
    others = [name for name in rest if name not in numeric]
    return TableLayout(date, time_of_day, roles, values, others, unread)


def has_dates(table: Table) -> bool:
    """Whether a column holds dates, or has a heading that says it should."""
    filled = [name for name in table.header if any(_filled(table.cells(name)))]
    named = [name for name in filled if "date" in name.lower()]
    return bool(columns_for(ColumnRole.DATE, named)) or any(
        # Under `time`, a large number is more likely a duration, unless a result stands beside it.
        _is_dated(table.cells(name), name) and _has_numbers_beside(table, name)
        for name in filled
    )


def _has_numbers_beside(table: Table, name: str) -> bool:
    others = (other for other in table.header if other != name)
    return not is_mostly_numbers(table.cells(name)) or any(
        is_mostly_numbers(table.cells(other)) for other in others
    )


def _roles_from_options(table: Table, options: ImportOptions) -> dict[ColumnRole, list[str]]:
    roles: dict[ColumnRole, list[str]] = {role: [] for role in ColumnRole}
    del roles[ColumnRole.DATE]
    for name in options.name_columns:
        roles[ColumnRole.NAME].append(_require_column(table, name, "--name-column"))
    if variant := options.variant_column:
        roles[ColumnRole.VARIANT].append(_require_column(table, variant, "--variant-column"))
    return roles


def _require_column(table: Table, wanted: str, flag: str) -> str:
    names = list(table.header)
    if (index := find_column(names, wanted)) is None:
        remedy = did_you_mean(wanted, names)
        raise ReadError("", f"{flag} is {wanted!r}, but there is no such column", remedy)
    return names[index]


def _filled(cells: Iterable[str]) -> Iterator[str]:
    return (cell for cell in cells if cell.strip().lower() not in MISSING)


def _is_dated(cells: Sequence[str], name: str) -> bool:
    """Whether a column holds dates. Numbers count only under a heading such as `timestamp`."""
    counts = Counter(cells)
    filled = list(_filled(counts))
    dates = list(filter(is_date, filled))
    is_evident = bool(columns_for(ColumnRole.DATE, [name])) or not all(map(is_number, dates))
    return 2 * sum(counts[e] for e in dates) >= sum(counts[e] for e in filled) and is_evident


def _date_column(table: Table, dated: list[str], options: ImportOptions) -> str:
    if options.date_column:
        return _require_column(table, options.date_column, "--date-column")
    if likely := columns_for(ColumnRole.DATE, dated) or (dated if len(dated) == 1 else []):
        return likely[0]
    named_date = [name for name in table.header if "date" in name.lower()]
    if dated:
        problem = f"{quote_all(dated)} all hold dates"
    elif likely := columns_for(ColumnRole.DATE, named_date):
        return likely[0]  # Reading it will report the cell that is not a date.
    else:
        problem = f"no column holds dates such as 2024-01-31, among {quote_all(table.header)}"
    raise ReadError("", problem, "name one with --date-column")
