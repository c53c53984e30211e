"""Decides which columns of a dated table tell its series apart, and which describe a run."""

import re
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, repeat

from benchctl.history_files.cells import text_cells
from benchctl.history_files.headings import ColumnRole, is_environment, is_parameter
from benchctl.history_files.layout import TableLayout
from benchctl.history_files.options import ImportOptions
from benchfleet_shared.tables.headings import parse_heading
from benchfleet_shared.tables.numbers import is_mostly_numbers
from benchfleet_shared.tables.table import Table

# Spreadsheets change the case of these words, so each has one spelling in a name.
_SWITCHES = {word.lower(): word for word in ("True", "False", "on", "off", "yes", "no")}
_SERIES_ROLES = (
    ColumnRole.NAME,
    ColumnRole.VARIANT,
    ColumnRole.BRANCH,
    ColumnRole.SUITE,
    ColumnRole.HARDWARE,
    ColumnRole.METRIC,
)


@dataclass(frozen=True)
class ColumnGroups:
    """The headings that give a benchmark's name, its variant, its environment and its values."""

    names: list[str]
    variants: list[str]
    environment: list[str]
    values: list[str]


def group_columns(
    table: Table, layout: TableLayout, runs: Sequence[tuple[int, str]], options: ImportOptions
) -> ColumnGroups:
    """Groups the columns. `runs` has each row's time and commit.

    A column tells series apart if it has several values in one run, or if they alternate over time.
    """
    names = list(layout.roles[ColumnRole.NAME])
    variants = list(layout.roles[ColumnRole.VARIANT])
    known = [name for role in _SERIES_ROLES for name in layout.roles[role]]
    environment = []
    values = list(layout.values)
    may_name = not options.name_columns
    countable = [
        name for name in values if not options.value_columns and _has_only_integers(table, name)
    ]
    for name in [*layout.others, *countable]:
        cells = [_SWITCHES.get(cell.lower(), cell) for cell in text_cells(table, name)]
        keys = _rows_of([text_cells(table, each) for each in known], table.row_count)
        varies_in_a_run = returns = is_repeated_sweep = False
        for timeline in _timelines(keys, runs, cells):
            varies_in_a_run |= any(len(seen) > 1 for seen in timeline)
            returns |= _has_returning_value(timeline)
            is_repeated_sweep |= _is_repeated_sweep(timeline)
        splits_series = varies_in_a_run or (returns and not is_environment(name))
        if name in values:
            # Parameters come before the results, or take the same values in every run.
            leads = any(parse_heading(each).is_quantity for each in values[values.index(name) :])
            is_swept = (varies_in_a_run and leads) or is_repeated_sweep
            is_in_name = splits_series if is_parameter(name) else is_swept
            if not (is_in_name and may_name and len(values) > 1):
                continue
            values.remove(name)
        if splits_series and _is_switch(cells) and not options.variant_column:
            variants.append(name)
        elif splits_series and may_name:
            names.append(name)
        else:
            environment.append(name)
            continue
        known.append(name)
    if not (names or options.benchmark):
        likely = [name for name in environment if _may_be_a_name(table, name)]
        names = [name for name in likely if len(set(table.cells(name))) > 1] or likely[:1]
    environment = [name for name in environment if name not in names]
    return ColumnGroups(names, variants, environment, values)


def join_columns(table: Table, names: Sequence[str], separator: str) -> list[str]:
    """Joins the cells of each row. A cell such as `True` or `1024` gets its heading before it."""
    parts = []
    for name in names:
        cells = text_cells(table, name)
        label = re.sub(r"[\s-]+", "_", name.lower())
        labelled = {}
        if _is_switch(cells):
            labelled = {cell: f"{label}={_SWITCHES[cell.lower()]}" for cell in set(cells) if cell}
        elif label not in ("name", "benchmark", "variant") and is_mostly_numbers(cells):
            labelled = {cell: f"{label}={cell}" for cell in set(cells) if cell}
        parts.append(list(map(labelled.get, cells, cells)))
    join = cache(lambda row: separator.join(filter(None, row)))
    return list(map(join, _rows_of(parts, table.row_count)))


def _rows_of(columns: Sequence[Sequence[str]], count: int) -> Iterator[tuple[str, ...]]:
    """Returns `count` rows, which are empty if there are no columns."""
    return zip(*columns, strict=True) if columns else repeat((), count)


def _timelines(
    keys: Iterable[Hashable], runs: Sequence[tuple[int, str]], cells: Sequence[str]
) -> Iterator[list[frozenset[str]]]:
    """Yields, for each series known so far, the values that the column has in each run."""
    rows_by_key: defaultdict[Hashable, array[int]] = defaultdict(lambda: array("L"))
    for row, key in enumerate(keys):
        rows_by_key[key].append(row)
    for rows in rows_by_key.values():
        by_run = groupby(sorted(rows, key=runs.__getitem__), runs.__getitem__)
        yield [frozenset(map(cells.__getitem__, own)) for _, own in by_run]


def _has_returning_value(timeline: list[frozenset[str]]) -> bool:
    """Whether a value comes back after another has replaced it."""
    periods = [seen for seen, _ in groupby(seen for seen in timeline if seen != {""})]
    return len(periods) > len(set(periods))


def _is_repeated_sweep(timeline: list[frozenset[str]]) -> bool:
    """Whether every run has several values, and most runs have the same ones as another."""
    return all(len(seen) > 1 for seen in timeline) and 2 * len(set(timeline)) <= len(timeline)


def _is_switch(cells: Sequence[str]) -> bool:
    return all(cell.lower() in _SWITCHES for cell in set(cells) - {""})


def _has_only_integers(table: Table, name: str) -> bool:
    return not parse_heading(name).is_quantity and all(map(str.isdecimal, text_cells(table, name)))


def _may_be_a_name(table: Table, name: str) -> bool:
    """Whether a column's values recur. Text that is new in every row is a remark, not a name."""
    cells = text_cells(table, name)
    recurs = all(cells) and len(set(cells)) <= max(len(cells) / 2, 1)
    return recurs and not (is_environment(name) or _is_switch(cells))
