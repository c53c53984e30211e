"""BenchmarkDotNet: the JSON exporters, full and brief, and the summary tables."""

import re
from collections import Counter
from typing import Any

from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import parse_unit
from benchfleet_shared.readers.harnesses._benchmarkdotnet_tables import TABLE_READERS
from benchfleet_shared.readers.json_objects import JsonObject, has_keys, list_member_has
from benchfleet_shared.readers.measurements import failure, measured
from benchfleet_shared.readers.reader import FormerName, ReaderOutput, json_reader

_ALLOCATED = "Allocated Memory"
_GENERATED_JOB_ID = re.compile(r"Job-[A-Z]{6}(?=\()")
_JOB = re.compile(r"[^:']*+(?:'.*?')?: (.*)")
_DEFAULT_JOB = "DefaultJob"
_SHORT_JOB = "ShortRun(IterationCount=3, LaunchCount=1, WarmupCount=3)"


def _matches(value: Any) -> bool:
    return has_keys(value, "HostEnvironmentInfo", "Benchmarks") or list_member_has(
        value, "Benchmarks", "Statistics"
    )


def _read(value: Any) -> ReaderOutput:
    benchmarks = list(JsonObject(value).children("Benchmarks"))
    names = list(map(_name, benchmarks))
    uses = Counter(names)
    jobs = list(map(_job, benchmarks))
    by_default = {n for n, job in zip(names, jobs, strict=True) if job.startswith(_DEFAULT_JOB)}
    for short, job, benchmark in zip(names, jobs, benchmarks, strict=True):
        # `--job short` only measures for less long. It needs a name only beside the default job.
        is_plain = job.startswith(_DEFAULT_JOB) or (
            job.startswith(_SHORT_JOB) and short not in by_default
        )
        long = f"{short}: {job}" if job else short
        name = short if is_plain else long
        if (former := long if uses[short] > 1 else short) != name:
            yield FormerName(former, name)
        if not benchmark.has("Statistics"):
            yield failure(name)
            continue
        stats = benchmark.child("Statistics")
        yield measured(
            name,
            TIME,
            "ns",
            stats.number("Median" if stats.has("Median") else "Mean"),
            samples=stats.all_samples("OriginalValues", stats.fields.get("N")),
            best=stats.optional_number("Min"),
            mean=stats.optional_number("Mean"),
        )
        yield from _diagnoser_metrics(name, benchmark)


def _name(benchmark: JsonObject) -> str:
    """Older versions have no FullName, or one without the parameters."""
    name = benchmark.text("FullName", "")
    if not name:
        parts = benchmark.text("Namespace", ""), benchmark.text("Type"), benchmark.text("Method")
        name = ".".join(filter(None, parts))
    parameters = benchmark.text("Parameters", "")
    return f"{name}({parameters})" if parameters and not name.endswith(")") else name


def _job(benchmark: JsonObject) -> str:
    """Returns the job and the parameters, without an id that may change on every run."""
    description = benchmark.text("DisplayInfo", "")
    if description.endswith(_DEFAULT_JOB):  # The usual case, which needs no pattern.
        return _DEFAULT_JOB
    match = _JOB.match(description)
    return _GENERATED_JOB_ID.sub("Job", match[1]) if match else ""


def _diagnoser_metrics(name: str, benchmark: JsonObject) -> ReaderOutput:
    allocated = benchmark.optional_child("Memory").optional_number("BytesAllocatedPerOperation")
    if allocated is not None:
        yield measured(name, "allocated", "bytes", allocated, primary=False)
    for metric in benchmark.optional_children("Metrics"):
        descriptor = metric.child("Descriptor")
        label, value = descriptor.text("Id"), metric.optional_number("Value")
        if label != _ALLOCATED and value is not None:
            better = Better.HIGHER if descriptor.fields.get("TheGreaterTheBetter") else Better.LOWER
            unit = parse_unit(descriptor.text("Unit", ""))._replace(better=better)
            yield measured(name, label, unit, value, primary=False)


READERS = (
    json_reader("the JSON of BenchmarkDotNet's `--exporters json`", _matches, _read),
    *TABLE_READERS,
)
