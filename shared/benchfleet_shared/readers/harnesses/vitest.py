"""Vitest: `vitest bench --outputJson`, and the JSON reporter that came before it."""

from typing import Any

from benchfleet_shared.readers.json_nodes import Node, first_has, has_keys
from benchfleet_shared.readers.measurements import failure, measured
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.reader import Findings, json_reader
from benchfleet_shared.samples import TIME


def _read(value: Any) -> Findings:
    for file in Node(value).children("files"):
        for group in file.children("groups"):
            # fullName begins with the relative path; `filepath` differs between the sides.
            for benchmark in group.children("benchmarks"):
                yield _measurement(group.text("fullName"), benchmark)


def _matches_reporter(value: Any) -> bool:
    return has_keys(value, "testResults") and isinstance(value["testResults"], dict)


def _read_reporter(value: Any) -> Findings:
    groups = Node(value).child("testResults")
    for group in groups.fields:
        for benchmark in groups.children(group):
            yield _measurement(group, benchmark)


def _measurement(group: str, benchmark: Node) -> Measurement:
    name = " > ".join(filter(None, (group, benchmark.text("name"))))
    if benchmark.has("error") or not benchmark.has("mean"):
        return failure(name)
    mean, fastest = benchmark.number("mean"), benchmark.optional_number("min")
    if not fastest:
        # The timer is coarser than the work, so that only the mean means anything.
        return measured(name, TIME, "ms", mean)
    median = benchmark.optional_number("median")
    samples = benchmark.all_samples("samples", benchmark.fields.get("sampleCount"))
    return measured(name, TIME, "ms", median or mean, samples=samples, best=fastest, mean=mean)


_EXPECTS = "the JSON of `vitest bench --outputJson FILE`"
READERS = (
    json_reader(_EXPECTS, lambda value: first_has(value, "files", "groups"), _read),
    json_reader(_EXPECTS, _matches_reporter, _read_reporter),
)
