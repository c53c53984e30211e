"""Vitest: `vitest bench --outputJson`, and the JSON reporters before and after it."""

from pathlib import PureWindowsPath
from typing import Any

from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.json_objects import JsonObject, has_keys, list_member_has
from benchfleet_shared.readers.measurements import failure, measured
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.reader import ReaderOutput, json_reader


def _read(value: Any) -> ReaderOutput:
    for file in JsonObject(value).children("files"):
        for group in file.children("groups"):
            # fullName begins with the relative path; `filepath` differs between the sides.
            for benchmark in group.children("benchmarks"):
                yield _measurement(group.text("fullName"), benchmark)


def _matches_reporter(value: Any) -> bool:
    return has_keys(value, "testResults") and isinstance(value["testResults"], dict)


def _read_reporter(value: Any) -> ReaderOutput:
    groups = JsonObject(value).child("testResults")
    for group in groups.fields:
        for benchmark in groups.children(group):
            yield _measurement(group, benchmark)


def _matches_tests(value: Any) -> bool:
    return list_member_has(value, "testResults", "assertionResults")


def _read_tests(value: Any) -> ReaderOutput:
    """From version 5, a benchmark is run by a test."""
    for file in JsonObject(value).children("testResults"):
        # Only the file's own name: its path is absolute, and differs between the sides.
        file_name = PureWindowsPath(file.text("name")).name
        if file.fields.get("status") == "failed" and not file.items("assertionResults"):
            yield failure(file_name)  # It could not be loaded.
        for test in file.children("assertionResults"):
            title = test.text("title")
            path = " > ".join([file_name, *map(str, test.items("ancestorTitles")), title])
            groups = test.optional_children("benchmarks")
            tasks = [task for group in groups for task in group.children("tasks")]
            failed = test.text("status") == "failed"
            if failed and not tasks:
                yield failure(path)
            for task in tasks:
                name = path if task.text("name") == title else f"{path} > {task.text('name')}"
                yield failure(name) if failed else _latency(name, task.child("latency"))


def _latency(name: str, latency: JsonObject) -> Measurement:
    mean, fastest = latency.number("mean"), latency.number("min")
    if not fastest:
        return measured(name, TIME, "ms", mean)
    return measured(name, TIME, "ms", latency.number("p50"), best=fastest, mean=mean)


def _measurement(group: str, benchmark: JsonObject) -> Measurement:
    name = " > ".join(filter(None, (group, benchmark.text("name"))))
    if benchmark.has("error") or not benchmark.has("mean"):
        return failure(name)
    mean, fastest = benchmark.number("mean"), benchmark.optional_number("min")
    if not fastest:
        # One iteration is too short for the timer, so only the mean is useful.
        return measured(name, TIME, "ms", mean)
    median = benchmark.optional_number("median")
    samples = benchmark.all_samples("samples", benchmark.fields.get("sampleCount"))
    return measured(name, TIME, "ms", median or mean, samples=samples, best=fastest, mean=mean)


_EXPECTS = "the JSON of `vitest bench --outputJson FILE`, or of its JSON reporter"
READERS = (
    json_reader(_EXPECTS, lambda value: list_member_has(value, "files", "groups"), _read),
    json_reader(_EXPECTS, _matches_reporter, _read_reporter),
    json_reader(_EXPECTS, _matches_tests, _read_tests),
)
