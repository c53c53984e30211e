"""hyperfine: `--export-json`, of versions 1 and 2."""

from collections import Counter
from typing import Any

from benchfleet_shared.model.samples import CPU_TIME, PEAK_MEMORY, TIME, Better
from benchfleet_shared.model.units import Unit
from benchfleet_shared.readers.json_objects import JsonObject, list_member_has
from benchfleet_shared.readers.measurements import failure, measured, median_of
from benchfleet_shared.readers.reader import FormerName, ReaderOutput, json_reader

_WALL_CLOCK = "time_wall_clock"
_METRICS = {_WALL_CLOCK: TIME, "time_cpu": CPU_TIME, "memory_peak_resident": PEAK_MEMORY}
_PARTS_OF_CPU_TIME = ("time_user", "time_system")
_EXIT_CODE = Unit("", Better.LOWER)
_FIRST_SHELL_ERROR = 126
"""This code and higher ones mean that the command could not be run, or was killed."""


def _matches(value: Any) -> bool:
    return list_member_has(value, "results", "command") and list_member_has(
        value, "results", "mean", "summary"
    )


def _read(value: Any) -> ReaderOutput:
    results = list(JsonObject(value).children("results"))
    labels = [result.text("name", "") or result.text("command") for result in results]
    uses = Counter(labels)
    for label, result in zip(labels, results, strict=True):
        name = _with_parameters(label, result)
        former = label if uses[label] == 1 else _with_parameters(label, result, even_shown=True)
        if former != name:
            yield FormerName(former, name)
        codes = _exit_codes(result)
        if len(codes) > 1 or not all(0 <= code < _FIRST_SHELL_ERROR for code in codes):
            yield failure(name)
            continue
        yield from (_version_2 if result.has("summary") else _version_1)(name, result)
        # A non-zero code gets here only with --ignore-failure, which suits a linter or grep.
        # As an exact metric, it still catches a command that has begun to fail quickly.
        for code in codes:
            yield measured(name, "exit-code", _EXIT_CODE, code, primary=False, exact=True)


def _with_parameters(label: str, result: JsonObject, even_shown: bool = False) -> str:
    """Adds the parameters that the label does not show, as when only `--prepare` uses one."""
    if not result.has("parameters"):
        return label
    parameters = result.optional_child("parameters").fields.items()
    values = {key: str(v.get("value") if isinstance(v, dict) else v) for key, v in parameters}
    hidden = (key for key in values if even_shown or values[key] not in label)
    return " ".join([label, *(f"{key}={values[key]}" for key in hidden)])


def _exit_codes(result: JsonObject) -> set[float]:
    if result.has("measurements"):
        codes = [run.fields.get("exit_code", 0) for run in result.children("measurements")]
    else:
        codes = result.items("exit_codes") if result.has("exit_codes") else []
    return {-1 if code is None else result.as_number(code, "exit_codes") for code in codes}


def _version_1(name: str, result: JsonObject) -> ReaderOutput:
    yield measured(
        name,
        TIME,
        "s",
        result.number("median" if result.has("median") else "mean"),
        samples=result.numbers("times"),
        best=result.optional_number("min"),
        mean=result.number("mean"),
    )
    if result.has("user") and result.has("system"):
        cpu_time = result.number("user") + result.number("system")
        yield measured(name, CPU_TIME, "s", cpu_time, primary=False)
    if memory := result.numbers("memory_usage_byte"):
        yield measured(name, PEAK_MEMORY, "bytes", median_of(memory), samples=memory, primary=False)


def _version_2(name: str, result: JsonObject) -> ReaderOutput:
    runs = list(result.optional_children("measurements"))
    summaries = result.child("summary")
    for key in dict.fromkeys([_WALL_CLOCK, *summaries.fields]):
        if key in _PARTS_OF_CPU_TIME or (key != _WALL_CLOCK and not summaries.has(key)):
            continue
        summary = summaries.child(key)
        yield measured(
            name,
            _METRICS.get(key, key),
            summary.text("unit", ""),
            summary.number("median" if summary.has("median") else "mean"),
            samples=[run.child(key).number("value") for run in runs if run.has(key)],
            best=summary.optional_number("min"),
            mean=summary.optional_number("mean"),
            primary=key == _WALL_CLOCK,
        )


READERS = (json_reader("the JSON of `hyperfine --export-json FILE`", _matches, _read),)
