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
# Matches METRIC=FIELD, but not a JMESPath comparison with `==`.
_ASSIGNMENT = re.compile(r"([\w.-]+)=(?!=)(.+)", re.DOTALL)


def _option(flag: str, metavar: str, description: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=description)


def parse(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Files of results. Use - for standard input."),
    ],
    format_id: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="ID",
            help=f"The format, which is detected by default: {', '.join(sorted(FORMATS))}.",
        ),
    ] = None,
    better: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[METRIC=]lower|higher",
            help="Whether lower or higher is better, if the unit does not say.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    pattern: Annotated[
        str | None,
        _option(
            "--pattern",
            "REGEX",
            "A regular expression. Each match is a row, and each named group a column.",
        ),
    ] = None,
    rows: Annotated[
        str | None, _option("--rows", "JMESPATH", "An expression that selects the rows in JSON.")
    ] = None,
    name: Annotated[
        list[str] | None,
        _option(
            "--name", "FIELD", "The column, group or expression that names a benchmark. Repeatable."
        ),
    ] = None,
    metric: Annotated[
        list[str] | None,
        _option(
            "--metric",
            "[METRIC=]FIELD",
            "A column, group or expression to measure. Repeatable; the first is primary.",
        ),
    ] = None,
    unit: Annotated[
        list[str] | None,
        _option("--unit", "[METRIC=]UNIT", "The unit of numbers that are printed without one."),
    ] = None,
    exact: Annotated[
        list[str] | None, _option("--exact", "METRIC", "Treat this metric as having no noise.")
    ] = None,
    primary: Annotated[
        list[str] | None, _option("--primary", "METRIC", "Judge this metric as well as the first.")
    ] = None,
    decimal: Annotated[
        DecimalMark | None,
        _option("--decimal", "point|comma", "The decimal mark, for numbers such as 1,234."),
    ] = None,
) -> None:
    """Show the results that benchfleet reads from a benchmark's output.

    The options match the keys under a suite's `results`. Except for --format, --better and --json,
    they apply only to the formats table, regex and json. Several files are merged.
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
    if as_json:
        _print_json(results)
    else:
        _print_table(results)


def _assignment(text: str) -> tuple[str | None, str]:
    match = _ASSIGNMENT.fullmatch(text)
    return (match[1], match[2]) if match else (None, text)


def _direction(text: str) -> Better:
    try:
        return Better(text.lower())
    except ValueError:
        raise InputError(f"--better must be lower or higher, not {text!r}") from None


def _read(file: str, options: ReaderOptions) -> Results:
    # Reading one byte more than the limit is enough to show that a file is too large.
    if file == "-":
        return read_results(sys.stdin.buffer.read(MAX_BYTES + 1), options, "standard input")
    try:
        with Path(file).open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; give the path of a file of results") from error
    return read_results(data, options, file)


def _print_json(results: Results) -> None:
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


def _print_table(results: Results) -> None:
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
    samples = f"{len(found.samples):,}" if found.samples else ""
    better = found.better or "unknown"
    return found.name, found.metric, value, samples, better, _judged(found)


def _judged(found: Measurement) -> str:
    if not found.better:
        return "no"
    if found.exact:
        return "exact"
    return "yes" if found.primary else "no"
