"""The files of asv's results folder, and what they say besides the results."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from benchfleet_shared.text.sanitize import one_line

MACHINE = "machine.json"
BENCHMARKS = "benchmarks.json"
_NO_UNIT = "unit"
"""What asv writes for a `track_` benchmark that states none."""


class AsvBenchmark(NamedTuple):
    """One entry of benchmarks.json."""

    unit: str = ""
    version: str = ""


class AsvRun(NamedTuple):
    """The machine and the environment of one file of results."""

    hardware: str
    environment: dict[str, str]
    versions: dict[str, str]
    """The version of each benchmark, by its name without parameters."""


def holds_no_results(path: Path) -> bool:
    """Whether a file only describes a machine or the benchmarks, or is a run that skipped all."""
    if path.name == MACHINE:
        content = _load(path)
        return "machine" in content and "results" not in content
    if path.name == BENCHMARKS:
        return _lists_benchmarks(_load(path))
    return path.suffix == ".json" and (path.parent / MACHINE).exists() and _ran_nothing(_load(path))


def read_benchmarks(machine_folder: Path) -> dict[str, AsvBenchmark]:
    """Reads the benchmarks.json that is above a machine's folder, or in it. It may be absent."""
    for folder in (machine_folder.parent, machine_folder):
        if _lists_benchmarks(content := _load(folder / BENCHMARKS)):
            return {
                name: AsvBenchmark(
                    "" if entry.get("unit") == _NO_UNIT else _text(entry.get("unit")),
                    _text(entry.get("version")),
                )
                for name, entry in content.items()
                if isinstance(entry, dict)
            }
    return {}


def describe_run(content: Mapping[str, Any], machine_folder: Path) -> AsvRun:
    facts = _mapping(content.get("params")) | _mapping(content.get("env_vars"))
    environment = {one_line(name): _text(value) for name, value in facts.items() if _text(value)}
    machine = environment.pop("machine", "") or one_line(machine_folder.name)
    name = _text(content.get("env_name")) or _text(content.get("python"))
    versions = _mapping(content.get("benchmark_version")) | _column(content, "version")
    return AsvRun(
        f"{machine} ({name})" if name else machine,
        environment | {"host": machine},
        {benchmark: _text(version) for benchmark, version in versions.items()},
    )


def without_parameters(benchmark: str) -> str:
    return benchmark.partition("(")[0]


def _lists_benchmarks(content: Mapping[str, Any]) -> bool:
    """Other harnesses' results are often named benchmarks.json too."""
    entries = [entry for name, entry in content.items() if name != "version"]
    keys = {"code", "name", "params", "type", "unit", "version"}
    return bool(content) and all(keys & _mapping(entry).keys() for entry in entries)


def _ran_nothing(content: Mapping[str, Any]) -> bool:
    if "commit_hash" not in content or not isinstance(results := content.get("results"), dict):
        return False
    found = (results | _column(content, "result")).values()
    values = (each for one in found for each in (one if isinstance(one, list) else [one]))
    return all(isinstance(each, float) and math.isnan(each) for each in values)


def _column(content: Mapping[str, Any], column: str) -> dict[str, Any]:
    """Returns one field of each benchmark's entry, which is a list in version 2 of the format."""
    columns = content.get("result_columns")
    entries = {
        name: dict(zip(map(str, columns), entry, strict=False))
        if isinstance(columns, list) and isinstance(entry, list)
        else _mapping(entry)
        for name, entry in _mapping(content.get("results")).items()
    }
    return {name: entry[column] for name, entry in entries.items() if column in entry}


def _load(path: Path) -> dict[str, Any]:
    """Gives nothing for a broken file. It is then read as results, which reports the fault."""
    with suppress(OSError, ValueError, RecursionError):
        return _mapping(json.loads(path.read_bytes()))
    return {}


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    return one_line(str(value)).strip() if isinstance(value, str | int | float) else ""
