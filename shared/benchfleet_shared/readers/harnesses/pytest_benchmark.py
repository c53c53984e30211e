"""pytest-benchmark: `--benchmark-json`, and the files of `--benchmark-save`."""

import re
from typing import Any

from benchfleet_shared.model.samples import CPU_TIME, TIME
from benchfleet_shared.readers.json_objects import JsonObject, has_keys, list_member_has
from benchfleet_shared.readers.measurements import measured
from benchfleet_shared.readers.reader import ReaderOutput, console_rejecter, json_reader

_TABLE = re.compile(r"Name \(time in \w+\) ")
_CPU_TIMERS = ("process_time", "thread_time")


def _matches(value: Any) -> bool:
    return has_keys(value, "machine_info", "benchmarks") or list_member_has(
        value, "benchmarks", "stats"
    )


def _read(value: Any) -> ReaderOutput:
    for benchmark in JsonObject(value).children("benchmarks"):
        name = benchmark.text("fullname", "") or benchmark.text("name")
        timer = benchmark.optional_child("options").text("timer", "")
        stats = benchmark.child("stats")
        yield measured(
            name,
            CPU_TIME if timer.endswith(_CPU_TIMERS) else TIME,
            "s",
            stats.number("median" if stats.has("median") else "mean"),
            samples=stats.all_samples("data", stats.fields.get("rounds")),
            best=stats.optional_number("min"),
            mean=stats.optional_number("mean"),
        )
        if benchmark.fields.get("extra_info"):
            for key, number in benchmark.child("extra_info").counters().items():
                metric = f"extra-{key}" if key in (TIME, CPU_TIME) else key
                yield measured(name, metric, "", number, primary=False)


_EXPECTS = "pytest-benchmark's JSON"
READERS = (
    json_reader(_EXPECTS, _matches, _read),
    console_rejecter(_EXPECTS, "Name (time in ", _TABLE, 'add --benchmark-json="$BENCH_OUTPUT"'),
)
