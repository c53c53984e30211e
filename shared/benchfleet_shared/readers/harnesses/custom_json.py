"""github-action-benchmark's custom format: a list of `{name, unit, value}`."""

from typing import Any

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.json_objects import has_keys, top_level_objects
from benchfleet_shared.readers.measurements import VALUE, failure, measured, user_unit
from benchfleet_shared.readers.reader import Reader, ReaderOutput, json_values


def _matches(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and has_keys(value[0], "name", "value")
    return has_keys(value, "name", "value", "unit")


def _recognises(document: Document) -> bool:
    return any(map(_matches, document.json.values))


def _read(document: Document, options: ReaderOptions) -> ReaderOutput:
    # The metric is not named after its unit, so that a change of unit is `incomparable`
    # and not one metric removed and another added.
    for value in json_values(document, _matches):
        for entry in top_level_objects(value):
            name = entry.text("name").strip()
            unit = user_unit(entry.text("unit", ""), options.better)
            if entry.fields.get("value", "absent") is None:
                yield failure(name, VALUE, unit)
            else:
                yield measured(name, VALUE, unit, entry.number("value"))


READERS = (Reader("a JSON list of objects with name, unit and value", _recognises, _read),)
