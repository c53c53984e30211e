"""A suite's `results` section."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from benchfleet_shared.model.reader_options import DecimalMark, MetricOptions, ReaderOptions
from benchfleet_shared.model.samples import Better
from benchfleet_shared.readers.validation import check_format, check_options
from benchfleet_shared.suite.fields import OneOrMany, RelativePath, Section, Text


class MetricSection(Section):
    """An entry of `results.metrics`: where one metric is, and how to judge it."""

    value: Text | None = None
    """A column's header, a group's name or a JMESPath expression. The default is the key."""
    unit: Text | None = None
    better: Better | None = None
    exact: bool = False
    primary: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, given: Any) -> Any:
        return {"value": given or None} if given is None or isinstance(given, str) else given


class ResultsSection(Section):
    """The `results` section: where a harness's results are, and how to read them."""

    source: RelativePath | None = Field(None, alias="from")
    """`stdout`, `stderr` or a glob. The default is $BENCH_OUTPUT, else stdout."""
    format: Annotated[str, AfterValidator(check_format)] | None = None
    better: Better | None = None
    repeats: bool = False
    pattern: str | None = None
    rows: Text | None = None
    name: Annotated[tuple[Text, ...], OneOrMany] = ()
    metrics: dict[Text, MetricSection] = Field(default_factory=dict)
    """The first is the primary one. A list, or a single name, stands for keys with no options."""
    unit: Text | None = None
    decimal: DecimalMark | None = None

    @field_validator("metrics", mode="before")
    @classmethod
    def _from_names(cls, given: Any) -> Any:
        names = [given] if isinstance(given, str) else given
        if not isinstance(names, list):
            return given
        if not all(isinstance(name, str) for name in names):
            raise ValueError("a list of metrics holds names; for options write NAME: {unit: ms}")
        return {name: {} for name in names}

    @model_validator(mode="after")
    def _fits_format(self) -> Self:
        check_options(self.reader_options())
        return self

    def reader_options(self) -> ReaderOptions:
        metrics = tuple(
            MetricOptions(
                value=metric.value or key,
                name=key if metric.value else None,
                unit=metric.unit,
                better=metric.better,
                exact=metric.exact,
                primary=metric.primary,
            )
            for key, metric in self.metrics.items()
        )
        return ReaderOptions(
            format=self.format,
            better=self.better,
            repeats=self.repeats,
            pattern=self.pattern,
            rows=self.rows,
            name=self.name,
            metrics=metrics,
            unit=self.unit,
            decimal=self.decimal,
        )
