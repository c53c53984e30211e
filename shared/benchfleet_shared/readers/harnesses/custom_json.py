"""github-action-benchmark's custom format: a list of `{name, unit, value}`."""

from typing import Any

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.units import parse_unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.json_objects import has_keys, top_level_objects
from benchfleet_shared.readers.measurements import SPEED_UNITS, VALUE, failure, measured
from benchfleet_shared.readers.reader import KnownRepeats, Reader, ReaderOutput, json_values


def _matches(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and has_keys(value[0], "name", "value")
    return has_keys(value, "name", "value", "unit")


def _recognises(document: Document) -> bool:
    return any(map(_matches, document.json.values))


def _read(document: Document, options: ReaderOptions) -> ReaderOutput:
    # The metric is not named after its unit, so that a change of unit is `incomparable`
    # and not one metric removed and another added.
    values = json_values(document, _matches)
    if sum(isinstance(value, list) for value in values) > 1:
        yield KnownRepeats()  # The program was run several times.
    entries = [entry for value in values for entry in top_level_objects(value)]
    units = {text: parse_unit(text) for text in {entry.text("unit", "") for entry in entries}}
    # Where some units have no direction, `better` is not meant for the times and rates beside them.
    is_for_all = all(unit.better for unit in units.values())
    for text, unit in units.items():
        if options.better and (is_for_all or unit.name not in SPEED_UNITS):
            units[text] = unit._replace(better=options.better)
    for entry in entries:
        name, unit = entry.text("name").strip(), units[entry.text("unit", "")]
        if entry.fields.get("value", "absent") is None:
            yield failure(name, VALUE, unit)
        else:
            yield measured(name, VALUE, unit, entry.number("value"))


READERS = (Reader("a JSON list of objects with name, unit and value", _recognises, _read),)
