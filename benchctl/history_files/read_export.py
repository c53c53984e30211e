"""Reads what `benchctl export` wrote, even after a spreadsheet has saved it again."""

import json
import math
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any

from benchctl.csv_files.spreadsheet import BOOLEANS, DIRECTIONS, parse_choice
from benchctl.history_files.cells import read_values
from benchctl.history_files.dates import read_dates
from benchctl.history_files.json_table import without_surrogates
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.records import (
    FileContents,
    ImportedValue,
    Pairs,
    PointContext,
    SeriesKey,
    SeriesTraits,
)
from benchctl.history_files.write_export import as_cell
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.tables.headings import column_name
from benchfleet_shared.tables.spreadsheet import unescape_formula
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.read_errors import ReadError
from benchfleet_shared.v1 import jobs_pb2

EXPORT_COLUMNS = {"benchmark", "metric", "unit", "measured_at", "value", "primary", "exact"}
"""A file that has all these columns is an export."""
_DECODER = json.JSONDecoder(parse_int=float)
_MODES = {
    word: number for number in jobs_pb2.Mode.values() if (word := enum_word(number, jobs_pb2.Mode))
}


def is_export(names: Iterable[str]) -> bool:
    return EXPORT_COLUMNS.issubset(map(column_name, names))


def exported_table(rows: Collection[Any]) -> Table:
    """Returns a JSON export as the table that its CSV form would give."""
    if not all(isinstance(row, Mapping) for row in rows):
        raise ReadError("", "an entry is not an object", "export the history again")
    names = dict.fromkeys(name for layout in {tuple(row): None for row in rows} for name in layout)
    columns = [_cells([row.get(name) for row in rows]) for name in names]
    return Table(list(names), columns, lambda row: f"entry {row + 1}")


def _cells(values: list[Any]) -> list[str]:
    """Converts each distinct value once. Its `repr` tells 1 from True, and can be hashed."""
    texts = list(map(repr, values))
    distinct = dict(zip(texts, values, strict=True))
    cells = {text: without_surrogates(as_cell(value)) for text, value in distinct.items()}
    return list(map(cells.__getitem__, texts))


def read_export(table: Table, options: ImportOptions) -> FileContents:
    reader = ExportReader(options)
    reader.add(table)
    return reader.contents()


class ExportReader:
    """A reader of one export, which may be given its rows in several tables."""

    def __init__(self, options: ImportOptions) -> None:
        self._options = options
        self._values: list[ImportedValue] = []
        self._notes = ["It was written by benchctl export."]
        self._repositories: set[str] = set()
        self._key = cache(SeriesKey)
        self._context = cache(PointContext)
        self._traits = cache(SeriesTraits)

    def contents(self) -> FileContents:
        if len(self._repositories) > 1:
            problem = f"it holds {len(self._repositories)} repositories, which would be mixed"
            raise ReadError("", problem, "export each to a file of its own")
        return FileContents(self._values, self._notes)

    def add(self, table: Table) -> None:
        table = table.with_columns({column_name(name): table.cells(name) for name in table.header})
        quantities = read_values(table, ["value"], self._options.decimal)["value"]
        if quantities.gaps:
            self._notes.append(f"Skipped {plural(quantities.gaps, 'row')} that had no value.")
            table = table.filter_rows([each is not None for each in quantities])
        texts = partial(table.parse, parse_cell=unescape_formula)
        flags = partial(table.parse, parse_cell=partial(parse_choice, BOOLEANS, default=False))
        self._repositories |= set(texts("repository")) - {""}
        keys = map(
            self._key,
            texts("branch"),
            texts("suite"),
            table.parse("cell", _pairs),
            texts("benchmark"),
            texts("variant"),
            texts("metric"),
            texts("unit"),
            table.parse("mode", partial(parse_choice, _MODES, default=jobs_pb2.MODE_UNSPECIFIED)),
            texts("hardware"),
        )
        contexts = map(
            self._context,
            read_dates(table, "measured_at", self._options, self._notes),
            texts("commit"),
            texts("subject"),
            texts("run_id"),
            table.parse("environment", _pairs),
        )
        traits = map(
            self._traits,
            table.parse("better", partial(parse_choice, DIRECTIONS, default=None)),
            flags("primary"),
            flags("exact"),
            table.parse("former_names", _names),
        )
        values = (each.number for each in quantities if each)
        samples = table.parse("samples", _samples)
        self._values += map(ImportedValue, keys, contexts, values, samples, traits)


@lru_cache(maxsize=1 << 14)
def _pairs(cell: str) -> Pairs:
    value = _json(cell or "{}")
    if isinstance(value, dict) and all(isinstance(each, str) for each in value.values()):
        return tuple(
            sorted(
                (without_surrogates(key), without_surrogates(each)) for key, each in value.items()
            )
        )
    raise ValueError('write it as in {"name": "text"}, or leave the cell blank')


def _names(cell: str) -> tuple[str, ...]:
    value = _json(cell or "[]")
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return tuple(map(without_surrogates, value))
    raise ValueError('write it as in ["name"], or leave the cell blank')


def _samples(cell: str) -> Sequence[float]:
    value = _json(cell or "[]")
    if isinstance(value, list) and all(type(n) is float and math.isfinite(n) for n in value):
        return array("d", value)
    raise ValueError("write it as in [1.5, 1.6], or leave the cell blank")


def _json(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(cell)
    return None
