"""pytest-codspeed: a file of wall times, in `.codspeed/`."""

from pathlib import PureWindowsPath
from typing import Any

from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.json_objects import JsonObject, has_keys
from benchfleet_shared.readers.measurements import measured
from benchfleet_shared.readers.reader import ReaderOutput, json_reader


def _matches(value: Any) -> bool:
    return has_keys(value, "creator", "instrument", "benchmarks")


def _read(value: Any) -> ReaderOutput:
    for benchmark in JsonObject(value).children("benchmarks"):
        stats = benchmark.child("stats")
        yield measured(
            _name(benchmark.text("uri")),
            TIME,
            "ns",
            stats.number("median_ns"),
            best=stats.optional_number("min_ns"),
            mean=stats.optional_number("mean_ns"),
        )


def _name(uri: str) -> str:
    """Outside a Git repository the path is absolute, and so differs between the sides."""
    if not (uri.startswith("/") or uri[1:3] in (":\\", ":/")):
        return uri
    path, separator, test = uri.partition("::")
    return f"{PureWindowsPath(path).name}{separator}{test}"


READERS = (json_reader("a file of wall times from `pytest --codspeed`", _matches, _read),)
