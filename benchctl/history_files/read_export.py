"""Reads back what `exporting` wrote, also after a spreadsheet has saved it."""

import json
import math
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from benchctl.csv_files.spreadsheet import BOOLEANS, DIRECTIONS, Sheet, choice, unguarded
from benchctl.history_files.dates import read_dates
from benchctl.history_files.json_rows import encodable, sheet_of
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.readings import (
    Found,
    Identity,
    Occasion,
    Pairs,
    Reading,
    Traits,
    counted,
)
from benchctl.history_files.values import read_values
from benchctl.history_files.write_export import as_cell
from benchfleet_shared.errors import InputError
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.v1 import jobs_pb2

_SIGN = {"benchmark", "metric", "unit", "measured_at", "value", "primary", "exact"}
_MODES = {
    word: number for number in jobs_pb2.Mode.values() if (word := enum_word(number, jobs_pb2.Mode))
}


def is_export(names: Iterable[str]) -> bool:
    return _SIGN.issubset(map(_field, names))


def exported_sheet(rows: Collection[Any], source: str) -> Sheet:
    """A JSON export, as its CSV would be."""
    if not all(isinstance(row, Mapping) for row in rows):
        raise InputError(f"{source}: an entry is not an object; export the history again")
    cells = [{name: encodable(as_cell(value)) for name, value in row.items()} for row in rows]
    return sheet_of(cells, source)


def read_export(sheet: Sheet, delimiter: str, options: ImportOptions) -> Found:
    columns = {_field(name): cells for name, cells in sheet.columns.items()}
    sheet = Sheet(sheet.source, columns, sheet.lines, sheet.counts_entries)
    notes = ["It is an export of benchfleet's."]
    quantities = read_values(sheet, ["value"], options.decimal, delimiter)["value"]
    if blank := quantities.count(None):
        notes.append(f"Skipped {counted(blank, 'row')} that had no value.")
        sheet = sheet.only([each is not None for each in quantities])
    texts = partial(sheet.column, parse=unguarded)
    flags = partial(sheet.column, parse=partial(choice, BOOLEANS, default=False))
    if len(repositories := set(texts("repository")) - {""}) > 1:
        raise InputError(
            f"{sheet.source}: it holds {len(repositories)} repositories, which would be mixed;"
            " export each to a file of its own"
        )
    identities = map(
        Identity,
        texts("branch"),
        texts("suite"),
        sheet.column("cell", _pairs),
        texts("benchmark"),
        texts("variant"),
        texts("metric"),
        texts("unit"),
        sheet.column("mode", partial(choice, _MODES, default=jobs_pb2.MODE_UNSPECIFIED)),
        texts("hardware"),
    )
    occasions = map(
        Occasion,
        read_dates(sheet, "measured_at", options, notes),
        texts("commit"),
        texts("subject"),
        texts("run_id"),
        sheet.column("environment", _pairs),
    )
    traits = map(
        Traits,
        sheet.column("better", partial(choice, DIRECTIONS, default=None)),
        flags("primary"),
        flags("exact"),
        sheet.column("former_names", _names),
    )
    values = [each.number for each in quantities if each]
    samples = sheet.column("samples", _samples)
    return Found(list(map(Reading, identities, occasions, values, samples, traits)), notes)


def _field(heading: str) -> str:
    return "_".join(heading.lower().split())


def _pairs(cell: str) -> Pairs:
    value = _json(cell or "{}")
    if isinstance(value, dict) and all(isinstance(each, str) for each in value.values()):
        return tuple(sorted((encodable(key), encodable(each)) for key, each in value.items()))
    raise ValueError('write it as in {"name": "text"}, or leave the cell blank')


def _names(cell: str) -> tuple[str, ...]:
    value = _json(cell or "[]")
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return tuple(map(encodable, value))
    raise ValueError('write it as in ["name"], or leave the cell blank')


def _samples(cell: str) -> tuple[float, ...]:
    value = _json(cell or "[]")
    if isinstance(value, list) and all(type(n) is float and math.isfinite(n) for n in value):
        return tuple(value)
    raise ValueError("write it as in [1.5, 1.6], or leave the cell blank")


def _json(cell: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(cell, parse_int=float)
    return None
