"""A suite's `matrix`, and its cells. `include` and `exclude` work as in GitHub Actions."""

import difflib
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self, TypeVar

from pydantic import ConfigDict, Field, model_validator

from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.limits import MAX_CELLS
from benchfleet_shared.suite.fields import Duration, Key, OneOrMany, Section, Text
from benchfleet_shared.suite.placement import Container, RunsOn
from benchfleet_shared.text.suggest import did_you_mean

S = TypeVar("S", bound=Section)
_MAX_BEFORE_EXCLUDING = 16 * MAX_CELLS


def _no_misspelt_keys(cls: type[Section], given: Any) -> Any:
    """Refuse what looks like a misspelt setting, which would otherwise become a cell's value."""
    own = [field.alias or name for name, field in cls.model_fields.items()]
    for key, value in given.items() if isinstance(given, dict) else ():
        is_nested = isinstance(value, dict) or (
            isinstance(value, list) and dict in map(type, value)
        )
        if key not in own and (is_nested or difflib.get_close_matches(key, own, cutoff=0.85)):
            remedy = did_you_mean(key, own, f"only {', '.join(own)} hold more than plain values")
            raise ValueError(f"unknown key {key!r}; {remedy}")
    return given


class Inclusion(Section):
    """An entry of `include`: a cell's values, and the suite's keys that it overrides."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Key, Text]

    runs_on: RunsOn | None = None
    container: Container | None = None
    timeout: Duration | None = None

    _check_spelling = model_validator(mode="before")(classmethod(_no_misspelt_keys))  # type: ignore[arg-type]


@dataclass
class Cell:
    """One combination of a matrix's values, with the suite's keys that it overrides."""

    values: dict[str, str]
    settings: dict[str, Any] = field(default_factory=dict)

    def applied_to(self, suite: S) -> S:
        return suite.model_copy(update=self.settings)

    def add_inclusion(self, entry: Inclusion) -> None:
        self.values |= entry.model_extra or {}
        own = entry.model_fields_set & Inclusion.model_fields.keys()
        self.settings |= {name: value for name in own if (value := getattr(entry, name))}


class Matrix(Section):
    """The `matrix` section: axes with their values, and cells to include or exclude."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Key, Annotated[tuple[Text, ...], OneOrMany]]

    include: tuple[Inclusion, ...] = Field(default=(), max_length=MAX_CELLS)
    exclude: tuple[dict[Key, Text], ...] = Field(default=(), max_length=MAX_CELLS)

    _check_spelling = model_validator(mode="before")(classmethod(_no_misspelt_keys))  # type: ignore[arg-type]

    @property
    def axes(self) -> Mapping[str, tuple[str, ...]]:
        return self.model_extra or {}

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        too_many = ValueError(f"has over {MAX_CELLS} cells; split it into several suites")
        if math.prod(map(len, self.axes.values())) > _MAX_BEFORE_EXCLUDING:
            raise too_many
        for key, value in (pair for entry in self.exclude for pair in entry.items()):
            if key not in self.axes:
                raise ValueError(
                    f"`exclude` has an unknown axis {key!r}; {did_you_mean(key, self.axes)}"
                )
            if value not in self.axes[key]:
                remedy = did_you_mean(value, self.axes[key])
                raise ValueError(f"`exclude` has an unknown value {value!r} of {key}; {remedy}")
        labels = [cell_label(cell.values) for cell in cells_of(self)]
        if len(labels) > MAX_CELLS:
            raise too_many
        if not labels or not all(labels):
            raise ValueError("has no cell with a value; give each axis one, or exclude less")
        if repeated := [each for each in labels if labels.count(each) > 1]:
            raise ValueError(f"has the cell {min(repeated)} twice; keep one")
        return self


def cells_of(matrix: Matrix | None) -> list[Cell]:
    """The matrix's cells; with no matrix, one empty cell.

    An `include` adds to each cell whose axes agree with it. If none does, it is a new cell.
    """
    if matrix is None:
        return [Cell({})]
    axes = matrix.axes
    combined = (dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values()))
    grid = [
        Cell(values)
        for values in combined
        if axes and not any(entry.items() <= values.items() for entry in matrix.exclude)
    ]
    added = []
    for entry in matrix.include:
        on_axes = {key: value for key, value in (entry.model_extra or {}).items() if key in axes}
        agreeing = [cell for cell in grid if on_axes.items() <= cell.values.items()]
        if not agreeing:
            added.append(Cell({}))
        for cell in agreeing or added[-1:]:
            cell.add_inclusion(entry)
    return grid + added
