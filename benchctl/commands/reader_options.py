"""The options that say how to read results. They match the keys under a suite's `results`."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Any

import typer

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.reader_options import DecimalMark, MetricOptions, ReaderOptions
from benchfleet_shared.model.samples import Better

# Matches METRIC=FIELD, but not a JMESPath comparison with `==`.
_ASSIGNMENT = re.compile(r"([\w.-]+)=(?!=)(.+)", re.DOTALL)


def _option(flag: str, metavar: str, description: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=description)


@dataclass(frozen=True)
class ReaderFlags:
    """The flags that make a `ReaderOptions`. Each command has its own `--format`."""

    better: Annotated[
        list[str] | None,
        _option("--better", "[METRIC=]lower|higher", "Whether lower or higher is better."),
    ] = None
    pattern: Annotated[
        str | None,
        _option(
            "--pattern",
            "REGEX",
            "A regular expression. Each match is a row, and each named group a column.",
        ),
    ] = None
    rows: Annotated[
        str | None, _option("--rows", "JMESPATH", "An expression that selects the rows in JSON.")
    ] = None
    name: Annotated[
        list[str] | None,
        _option(
            "--name", "FIELD", "The column, group or expression that names a benchmark. Repeatable."
        ),
    ] = None
    metric: Annotated[
        list[str] | None,
        _option(
            "--metric",
            "[METRIC=]FIELD",
            "A column, group or expression to measure. Repeatable; the first is primary.",
        ),
    ] = None
    unit: Annotated[
        list[str] | None,
        _option("--unit", "[METRIC=]UNIT", "The unit of numbers that are printed without one."),
    ] = None
    exact: Annotated[
        list[str] | None, _option("--exact", "METRIC", "Treat this metric as having no noise.")
    ] = None
    primary: Annotated[
        list[str] | None, _option("--primary", "METRIC", "Judge this metric as well as the first.")
    ] = None
    decimal: Annotated[
        DecimalMark | None,
        _option("--decimal", "point|comma", "The decimal mark, for numbers such as 1,234."),
    ] = None
    repeats: Annotated[
        bool, typer.Option("--repeats", help="Rows that have one name are repeats.")
    ] = False

    def options(self, format_id: str | None) -> ReaderOptions:
        metrics = {
            key or field: MetricOptions(field, key) for key, field in _assignments(self.metric)
        }
        overall: dict[str, Any] = {}
        settings: list[tuple[str, str | None, Any]] = [
            *(("better", key, _direction(text)) for key, text in _assignments(self.better)),
            *(("unit", key, text) for key, text in _assignments(self.unit)),
            *(("exact", key, True) for key in self.exact or ()),
            *(("primary", key, True) for key in self.primary or ()),
        ]
        for setting, key, value in settings:
            if key is None:
                overall[setting] = value
            elif key in metrics:
                metrics[key] = replace(metrics[key], **{setting: value})
            else:
                raise InputError(f"--{setting} names the metric {key!r}; add --metric {key}")
        return ReaderOptions(
            format=format_id,
            pattern=self.pattern,
            rows=self.rows,
            name=tuple(self.name or ()),
            metrics=tuple(metrics.values()),
            decimal=self.decimal,
            repeats=self.repeats,
            **overall,
        )


def _assignments(texts: list[str] | None) -> list[tuple[str | None, str]]:
    matches = ((_ASSIGNMENT.fullmatch(text), text) for text in texts or ())
    return [(match[1], match[2]) if match else (None, text) for match, text in matches]


def _direction(text: str) -> Better:
    try:
        return Better(text.lower())
    except ValueError:
        raise InputError(f"--better must be lower or higher, not {text!r}") from None
