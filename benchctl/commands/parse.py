"""`benchctl parse`."""

import gc
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from benchctl.output.terminal import print_json, print_table, say
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.reader_options import DecimalMark, MetricOptions, ReaderOptions
from benchfleet_shared.model.samples import Better
from benchfleet_shared.readers import MAX_BYTES, Measurement, Results, merge_results, read_results
from benchfleet_shared.readers.formats import FORMATS
from benchfleet_shared.text.quantities import format_value, plural

_MAX_ROWS = 2_000
# One `=` after a plain word; a JMESPath comparison has two.
_ASSIGNMENT = re.compile(r"([\w.-]+)=(?!=)(.+)", re.DOTALL)


def _general(flag: str, metavar: str, description: str) -> Any:
    panel = "For the formats table, regex and json"
    return typer.Option(flag, metavar=metavar, help=description, rich_help_panel=panel)


def parse(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Results to read; - is standard input.")
    ],
    format_id: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="ID", help=f"Detected if not given: {', '.join(sorted(FORMATS))}."
        ),
    ] = None,
    better: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[METRIC=]lower|higher", help="The direction, where the unit does not tell."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    pattern: Annotated[
        str | None, _general("--pattern", "REGEX", "Named groups; each match is a row.")
    ] = None,
    rows: Annotated[str | None, _general("--rows", "JMESPATH", "Selects the rows of JSON.")] = None,
    name: Annotated[
        list[str] | None,
        _general("--name", "FIELD", "A column, group or expression that names a row; repeatable."),
    ] = None,
    metric: Annotated[
        list[str] | None,
        _general("--metric", "[METRIC=]FIELD", "One to measure; repeatable, the primary first."),
    ] = None,
    unit: Annotated[
        list[str] | None, _general("--unit", "[METRIC=]UNIT", "For numbers that come without one.")
    ] = None,
    exact: Annotated[
        list[str] | None, _general("--exact", "METRIC", "A count or a size that has no noise.")
    ] = None,
    primary: Annotated[
        list[str] | None, _general("--primary", "METRIC", "Judge this one as well as the first.")
    ] = None,
    decimal: Annotated[
        DecimalMark | None, _general("--decimal", "point|comma", "Where 1,234 could be either.")
    ] = None,
) -> None:
    """Show what benchfleet would take from a benchmark's output.

    The options are the keys of a suite's `results`. Several files are merged, as for a glob.
    """
    gc.disable()  # Results hold no cycles, and a large file makes millions of objects.
    metrics = {
        key or field: MetricOptions(field, key) for key, field in map(_assignment, metric or ())
    }
    overall: dict[str, Any] = {}
    settings: list[tuple[str, str | None, Any]] = [
        *(("better", key, _direction(text)) for key, text in map(_assignment, better or ())),
        *(("unit", key, text) for key, text in map(_assignment, unit or ())),
        *(("exact", key, True) for key in exact or ()),
        *(("primary", key, True) for key in primary or ()),
    ]
    for setting, key, value in settings:
        if key is None:
            overall[setting] = value
        elif key in metrics:
            metrics[key] = replace(metrics[key], **{setting: value})
        else:
            raise InputError(f"--{setting} names the metric {key!r}; add --metric {key}")
    options = ReaderOptions(
        format=format_id,
        pattern=pattern,
        rows=rows,
        name=tuple(name or ()),
        metrics=tuple(metrics.values()),
        decimal=decimal,
        **overall,
    )
    results = merge_results([_read(file, options) for file in files])
    (_print_for_scripts if as_json else _print_for_people)(results)


def _assignment(text: str) -> tuple[str | None, str]:
    match = _ASSIGNMENT.fullmatch(text)
    return (match[1], match[2]) if match else (None, text)


def _direction(text: str) -> Better:
    try:
        return Better(text.lower())
    except ValueError:
        raise InputError(f"--better is lower or higher, not {text!r}") from None


def _read(file: str, options: ReaderOptions) -> Results:
    # One byte over the limit is enough to be refused, however much more there is.
    if file == "-":
        return read_results(sys.stdin.buffer.read(MAX_BYTES + 1), options, "standard input")
    try:
        with Path(file).open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; give the path of a file of results") from error
    return read_results(data, options, file)


def _print_for_scripts(results: Results) -> None:
    benchmarks = list(map(_as_json, results.measurements))
    print_json({"format": results.format, "benchmarks": benchmarks, "notes": results.notes})


def _as_json(found: Measurement) -> dict[str, object]:
    name, metric, unit, better, value, samples, best, mean, primary, exact, failed = found
    return {
        "name": name,
        "metric": metric,
        "unit": unit,
        "better": better,
        "value": value,
        "samples": samples,
        "best": best,
        "mean": mean,
        "primary": primary,
        "exact": exact,
        "failed": failed,
    }


def _print_for_people(results: Results) -> None:
    headers = ("Benchmark", "Metric", "Value", "Samples", "Better", "Judged")
    print_table(headers, map(_row, results.measurements[:_MAX_ROWS]), right=(2, 3))
    if (more := len(results.measurements) - _MAX_ROWS) > 0:
        say(f"{plural(more, 'more row')} not shown; --json prints them all.", stderr=True)
    count = len({found.name for found in results.measurements})
    say(f"{plural(count, 'benchmark')}, read as {results.format}.", stderr=True)
    for note in results.notes:
        say(f"Note: {note}.", stderr=True)
    if any(found.primary and not found.better for found in results.measurements):
        say("A metric with no direction is not judged; give it one with --better.", stderr=True)


def _row(found: Measurement) -> tuple[str, ...]:
    value = "failed" if found.value is None else format_value(found.value, found.unit)
    judged = "exact" if found.exact else "yes" if found.primary else "no"
    samples = f"{len(found.samples):,}" if found.samples else ""
    better = found.better or "unknown"
    return found.name, found.metric, value, samples, better, judged if found.better else "no"
