"""Bencher Metric Format: `{benchmark: {measure: {value}}}`."""

from typing import Any

from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.json_objects import JsonObject, has_keys
from benchfleet_shared.readers.measurements import THROUGHPUT, measured
from benchfleet_shared.readers.reader import ReaderOutput, json_reader

# Bencher's built-in measures, in order of preference as the primary metric.
_MEASURES = {
    "latency": (TIME, "ns"),
    "throughput": (THROUGHPUT, "ops/s"),
    "build-time": ("build-time", "s"),
    "file-size": ("file-size", "bytes"),
    "instructions": ("instructions", "instructions"),
    "estimated-cycles": ("estimated-cycles", "cycles"),
}


def _first(value: Any) -> Any:
    return next(iter(value.values()), None) if isinstance(value, dict) else None


def _read(value: Any) -> ReaderOutput:
    root = JsonObject(value)
    for name in root.fields:
        measures = root.child(name)
        keys = {key.lower().replace(" ", "-"): key for key in measures.fields}
        main = next((slug for slug in _MEASURES if slug in keys), min(keys, default=None))
        for slug, key in keys.items():
            metric, unit = _MEASURES.get(slug, (key, ""))
            number = measures.child(key).number("value")
            yield measured(name, metric, unit, number, primary=slug == main)


READERS = (
    json_reader(
        "JSON like {benchmark: {measure: {value}}}",
        lambda value: has_keys(_first(_first(value)), "value"),
        _read,
    ),
)
