"""JMH: `-rf json`."""

import re
from typing import Any

from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import parse_unit
from benchfleet_shared.readers.json_objects import JsonObject, first_item_has, top_level_objects
from benchfleet_shared.readers.measurements import THROUGHPUT, measured, undirected_unit
from benchfleet_shared.readers.reader import ReaderOutput, console_rejecter, json_reader


def _read(value: Any) -> ReaderOutput:
    for result in top_level_objects(value):
        name = _name(result)
        score = result.child("primaryMetric")
        unit = parse_unit(score.text("scoreUnit"))
        is_rate = unit.better is Better.HIGHER
        # `sample` mode has a histogram in place of rawData; its percentiles give the best.
        forks = score.items("rawData") if score.has("rawData") else []
        percentiles = score.optional_child("scorePercentiles")
        yield measured(
            name,
            THROUGHPUT if is_rate else TIME,
            unit,
            score.number("score"),
            samples=[
                s for n, fork in enumerate(forks) for s in score.as_numbers(fork, "rawData", n)
            ],
            best=percentiles.optional_number("100.0" if is_rate else "0.0"),
        )
        if result.fields.get("secondaryMetrics"):
            yield from _secondary(name, result.child("secondaryMetrics"))


def _name(result: JsonObject) -> str:
    params = result.optional_child("params").fields
    settings = [f"{key}={params[key]}" for key in sorted(params)]
    if (threads := result.optional_number("threads") or 1) != 1:
        settings.append(f"threads={threads:g}")
    parameters = f"({', '.join(settings)})" if settings else ""
    return f"{result.text('benchmark')}{parameters} [{result.text('mode')}]"


def _secondary(name: str, metrics: JsonObject) -> ReaderOutput:
    for key in metrics.fields:
        metric = metrics.child(key)
        text = metric.text("scoreUnit", "")
        # Higher is not better for a profiler's rate, such as the rate of allocation.
        unit = undirected_unit(text) if text.endswith("/sec") else parse_unit(text)
        label = key.replace("·", ".").strip(".")
        yield measured(name, label, unit, metric.number("score"), primary=False)


_EXPECTS = "JMH's JSON"
_TABLE = re.compile(r"Benchmark ++(?:\(\S++ ++)*+Mode ++(?:Cnt|Samples) ")
READERS = (
    json_reader(_EXPECTS, lambda value: first_item_has(value, "primaryMetric"), _read),
    console_rejecter(_EXPECTS, " Mode ", _TABLE, 'add -rf json -rff "$BENCH_OUTPUT"'),
)
