"""Turns JSON into a table. Each innermost entry is a row, with its parents' fields added."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchctl.history_files.dates import is_date
from benchfleet_shared.readers.json_objects import has_keys
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import ReadError
from benchfleet_shared.text.sanitize import one_line

_Fields = dict[str, str]


def json_table(documents: Sequence[Any], notes: list[str]) -> Table:
    left_out: set[str] = set()
    entries = entries_of(documents)
    if len(entries) == 1 and isinstance(entries[0], dict):
        entries = [_without_totals(entries[0])]
    rows = [row for entry in entries for row in _rows(entry, left_out) if row]
    if left_out:
        notes.append(f"Lists of plain values are left out: {', '.join(sorted(left_out))}.")
    return table_of(rows)


def table_of(rows: Sequence[Mapping[str, str]]) -> Table:
    if not rows:
        raise ReadError("", "there are no entries", "give a list of objects that each have a date")
    # Columns are sorted by their position in a row, so that the order of the rows does not matter.
    places = sorted({pair for row in rows for pair in enumerate(row)})
    names = dict.fromkeys(name for _, name in places)
    columns = [[row.get(name, "") for row in rows] for name in names]
    return Table(list(names), columns, lambda row: f"entry {row + 1}")


def without_surrogates(text: str) -> str:
    """Replaces lone surrogates, which JSON allows and Protocol Buffers do not."""
    return text.encode(errors="replace").decode()


def entries_of(documents: Sequence[Any]) -> list[Any]:
    return [each for value in documents for each in (value if isinstance(value, list) else [value])]


def _without_totals(wrapper: dict[str, Any]) -> dict[str, Any]:
    """Drops the numbers beside a list of entries, such as their count, as they are not results."""
    if not any(map(_is_entries, wrapper.values())):
        return wrapper
    return {k: v for k, v in wrapper.items() if not isinstance(v, int | float) or is_date(str(v))}


def _rows(entry: Any, left_out: set[str]) -> Iterator[_Fields]:
    if not isinstance(entry, dict):
        yield {"value": _cell(entry)}
        return
    own: _Fields = {}
    lists: dict[str, list[Any]] = {}
    _gather(entry, "", own, lists, left_out)
    if not lists:
        yield own
    for path, entries in lists.items():
        for inner in entries:
            for row in _rows(inner, left_out):
                names = own.get("name"), path if len(lists) > 1 else "", row.get("name")
                name = "/".join(filter(None, names))
                yield own | row | ({"name": name} if name else {})


def _gather(
    value: Any, path: str, own: _Fields, lists: dict[str, list[Any]], left_out: set[str]
) -> None:
    """Adds the scalars under `path` to `own`, and the lists of nested entries to `lists`."""
    if isinstance(value, dict) and value and all(map(is_date, value)):
        lists[path] = [
            {"date": date, **(inner if isinstance(inner, dict) else {path or "value": inner})}
            for date, inner in value.items()
        ]
    elif isinstance(value, dict):
        for key, inner in value.items():
            _gather(inner, f"{path}.{key}" if path else key, own, lists, left_out)
    elif _is_entries(value):
        lists[path] = value
    elif not isinstance(value, list):
        own[_key(path)] = _cell(value)
    elif any(map(_is_package, value)):
        packages = (each for each in value if has_keys(each, "name", "version"))
        own |= {_key(f"versions.{each['name']}"): _cell(each["version"]) for each in packages}
    elif value:
        left_out.add(_key(path))


def _is_entries(value: Any) -> bool:
    is_list = isinstance(value, list) and not any(map(_is_package, value))
    return is_list and any(isinstance(each, dict) for each in value)


def _is_package(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"name", "version"}


def _key(path: str) -> str:
    return one_line(path).strip()


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    return without_surrogates(str(value))
