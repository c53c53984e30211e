"""pyperf and pyperformance: the JSON of `--output`."""

from typing import Any

from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.json_objects import JsonObject, list_member_has
from benchfleet_shared.readers.measurements import MEMORY, VALUE, measured, median_of
from benchfleet_shared.readers.reader import ReaderOutput, json_reader

_METRICS = {"second": TIME, "byte": MEMORY}


def _read(value: Any) -> ReaderOutput:
    root = JsonObject(value)
    common = root.optional_child("metadata")
    for benchmark in root.children("benchmarks"):
        # Before version 1.0, `metadata` was `common_metadata` and `values` were `samples`.
        own = benchmark.optional_child(
            "metadata" if benchmark.has("metadata") else "common_metadata"
        )
        samples = [
            sample
            for run in benchmark.children("runs")
            for sample in run.numbers("samples" if run.has("samples") else "values")
        ]
        if samples:
            name = (common if common.has("name") and not own.has("name") else own).text("name")
            unit = own.text("unit", "") or common.text("unit", "second")
            metric = _METRICS.get(unit, VALUE)
            unit = "" if unit == "integer" else unit
            yield measured(name, metric, unit, median_of(samples), samples=samples)


READERS = (
    json_reader(
        "the JSON of pyperf's `--output FILE`",
        lambda value: list_member_has(value, "benchmarks", "runs"),
        _read,
    ),
)
