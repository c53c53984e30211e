"""NVBench: `--json`, with tagged summaries and in the layout of 2021."""

from collections.abc import Iterator
from typing import Any

from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.json_objects import JsonObject, list_member_has
from benchfleet_shared.readers.measurements import THROUGHPUT, failure, measured
from benchfleet_shared.readers.reader import ReaderOutput, json_reader

# The first that a state has is its primary metric. NVBench's "CPU time" is the wall time
# seen from the host, so it is not `cpu-time`.
_TIMES = {
    "nv/cold/time/gpu/mean": "gpu-time",
    "Average GPU Time (Cold)": "gpu-time",
    "nv/cpu_only/time/cpu/mean": "host-time",
    "nv/batch/time/gpu/mean": "batch-time",
    "Average GPU Time (Batch)": "batch-time",
    "Average GPU Time (Hot)": "batch-time",
    "nv/cold/time/cpu/mean": "host-time",
    "Average CPU Time (Cold)": "host-time",
}
_RATES = {
    "nv/cold/bw/item_rate": (THROUGHPUT, "ops/s"),
    "nv/cpu_only/bw/item_rate": (THROUGHPUT, "ops/s"),
    "Element Throughput": (THROUGHPUT, "ops/s"),
    "nv/cold/bw/global/bytes_per_second": ("bandwidth", "bytes/s"),
    "nv/cpu_only/bw/global/bytes_per_second": ("bandwidth", "bytes/s"),
    "Average Global Memory Throughput": ("bandwidth", "bytes/s"),
}


def _read(value: Any) -> ReaderOutput:
    for benchmark in JsonObject(value).children("benchmarks"):
        for label, state in _named(benchmark, "states", "name"):
            name = f"{benchmark.text('name')} {label}".strip()
            if not state.fields.get("is_skipped"):
                yield from _state(name, state)
            elif state.text("skip_reason", "").startswith("Unexpected error"):
                yield failure(name)


def _state(name: str, state: JsonObject) -> ReaderOutput:
    summaries = dict(_named(state, "summaries", "tag"))
    for index, tag in enumerate(filter(summaries.__contains__, _TIMES)):
        fastest = summaries.get(tag.replace("/mean", "/min")) if "/" in tag else None
        yield measured(
            name,
            _TIMES[tag] if index else TIME,
            "s",
            _value(summaries[tag]),
            best=_value(fastest) if fastest else None,
            primary=not index,
        )
    for tag in filter(summaries.__contains__, _RATES):
        metric, unit = _RATES[tag]
        yield measured(name, metric, unit, _value(summaries[tag]), primary=False)


def _named(parent: JsonObject, key: str, label: str) -> Iterator[tuple[str, JsonObject]]:
    """Yields the objects of a list with their names. In 2021 such a list was a JSON object."""
    if isinstance(parent.fields.get(key), dict):
        members = parent.child(key)
        return ((name, members.child(name)) for name in members.fields)
    return ((child.text(label), child) for child in parent.optional_children(key))


def _value(summary: JsonObject) -> float:
    if not summary.has("data"):
        return summary.child("value").number("value")
    for datum in summary.children("data"):
        if datum.fields.get("name") == "value":
            return datum.number("value")
    raise summary.unexpected("an entry named 'value'", None, "data")


READERS = (
    json_reader(
        "the JSON of NVBench's `--json FILE`",
        lambda value: list_member_has(value, "benchmarks", "states"),
        _read,
    ),
)
