"""The options that say how to read results. They match the keys under a suite's `results`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any

import typer

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.reader_options import DecimalMark, MetricOptions, ReaderOptions
from benchfleet_shared.model.samples import Better

# Matches METRIC=FIELD, but not a JMESPath comparison with `==`.
_ASSIGNMENT = re.compile(r"([\w.-]+)=(?!=)(.+)", re.DOTALL)
_Setting = tuple[str, str | None, Any]
"""A setting's name, the metric that it is for or None for all, and its value."""


def _option(flag: str, metavar: str, description: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=description)


@dataclass(frozen=True)
class FieldFlags:
    """The flags that say which fields to read, and how. Each command has its own `--format`."""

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
    primary: Annotated[
        list[str] | None, _option("--primary", "METRIC", "Judge this metric as well as the first.")
    ] = None
    decimal: Annotated[
        DecimalMark | None,
        _option("--decimal", "point|comma", "The decimal mark, for numbers such as 1,234."),
    ] = None

    def options(self, format_id: str | None) -> ReaderOptions:
        metrics = {
            key or field: MetricOptions(field, key) for key, field in _assignments(self.metric)
        }
        overall: dict[str, Any] = {}
        for setting, key, value in self._settings():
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
            **overall,
        )

    def _settings(self) -> Iterator[_Setting]:
        yield from (("better", key, _direction(text)) for key, text in _assignments(self.better))
        yield from (("unit", key, text) for key, text in _assignments(self.unit))
        yield from (("primary", key, True) for key in self.primary or ())


@dataclass(frozen=True)
class ReaderFlags(FieldFlags):
    """The flags of `parse`. The two that it adds have other meanings in `import`."""

    exact: Annotated[
        list[str] | None, _option("--exact", "METRIC", "Treat this metric as having no noise.")
    ] = None
    repeats: Annotated[
        bool, typer.Option("--repeats", help="Rows that have one name are repeats.")
    ] = False

    def _settings(self) -> Iterator[_Setting]:
        yield from super()._settings()
        yield from (("exact", key, True) for key in self.exact or ())
        yield "repeats", None, self.repeats


@dataclass(frozen=True)
class ImportFlags(FieldFlags):
    """The flags of `import`, where `--better` is mostly for a table that has no `--metric`."""

    better: Annotated[
        list[str] | None,
        _option(
            "--better",
            "[lower|higher]",
            "Which is better, if the unit does not say. METRIC=lower sets one --metric.",
        ),
    ] = None


def _assignments(texts: list[str] | None) -> list[tuple[str | None, str]]:
    matches = ((_ASSIGNMENT.fullmatch(text), text) for text in texts or ())
    return [(match[1], match[2]) if match else (None, text) for match, text in matches]


def _direction(text: str) -> Better:
    try:
        return Better(text.lower())
    except ValueError:
        raise InputError(f"--better must be lower or higher, not {text!r}") from None
