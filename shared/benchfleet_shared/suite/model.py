"""The keys of a suite file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from benchfleet_shared.plan import Mode
from benchfleet_shared.policy import Policy, Summary
from benchfleet_shared.samples import Better
from benchfleet_shared.suite.fields import (
    SECTION,
    WORD,
    WORD_OR_SECTION,
    Duration,
    OneOrMany,
    Pattern,
    Percent,
    RelativePath,
    Section,
    Size,
    Text,
    matching,
)
from benchfleet_shared.suite.results import ResultsSection
from benchfleet_shared.suite.triggers import DEFAULT_TRIGGERS, Logins, Triggers

SUITE_FILE = ".benchfleet.yml"


Name = Annotated[str, matching(r"\w[\w.-]{0,63}", "up to 64 letters, digits, '.', '_' or '-'")]
InputName = Annotated[str, matching(r"[A-Za-z][\w-]*", "letters, digits, '_' or '-'")]
Variable = Annotated[str, matching(r"[A-Za-z_]\w*", "a variable's name: letters, digits and '_'")]
Env = dict[Variable, str]


class Input(Section):
    default: str | None = None
    required: bool = False
    pattern: Pattern | None = None
    description: str = ""

    @model_validator(mode="before")
    @classmethod
    def _bare_default(cls, value: Any) -> Any:
        return {"default": value} if isinstance(value, str) else value


class Variant(Section):
    env: Env = {}


class Variants(Section):
    """One commit under two environments."""

    base: Variant
    head: Variant


class Gpus(Section):
    count: int = Field(default=1, ge=0, le=64)
    model: Text | None = None
    memory: Size | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_count(cls, value: Any) -> Any:
        return {"count": value} if isinstance(value, str) else value


class RunsOn(Section):
    gpus: Gpus | None = None
    labels: Annotated[tuple[Text, ...], OneOrMany] = ()


class OverrideSection(Section):
    benchmark: Text = "*"
    metric: Text = "*"
    threshold: Percent | None = None
    fail_above: Percent | None = None
    ignore: bool | None = None
    better: Better | None = None
    exact: bool | None = None


class Measure(Section):
    mode: Mode = Mode.INTERLEAVED
    budget: Duration | None = None
    threshold: Percent = Policy.threshold
    false_alarm_rate: Annotated[Percent, Field(gt=0, le=0.5)] = Policy.false_alarm_rate
    warmup: NonNegativeInt = Field(default=1, le=1000)
    min_rounds: PositiveInt | None = Field(default=None, le=10_000)
    max_rounds: PositiveInt | None = Field(default=None, le=10_000)
    pin: bool = True
    gpu_wait: Duration = 120
    summary: Summary = Policy.summary
    overrides: tuple[OverrideSection, ...] = ()

    @model_validator(mode="after")
    def _rounds_in_order(self) -> Self:
        if self.min_rounds and self.max_rounds and self.min_rounds > self.max_rounds:
            raise ValueError("min-rounds is above max-rounds; lower the one or raise the other")
        return self


class GateSection(Section):
    fail_above: Percent | None = None
    fail_inconclusive: bool = False
    notify: Logins = ()


class Suite(Section):
    run: Text
    build: Text | None = None
    supported_if: Text | None = None
    results: ResultsSection | None = None
    allow_exit: Annotated[tuple[Annotated[int, Field(ge=0, le=255)], ...], OneOrMany] = ()
    artifacts: Annotated[tuple[RelativePath, ...], OneOrMany] = ()
    from_head: Annotated[tuple[RelativePath, ...], OneOrMany] = ()
    sides: Annotated[
        Annotated[Literal["commits", "head"], WORD] | Annotated[Variants, SECTION], WORD_OR_SECTION
    ] = "commits"
    base: Literal["merge-base", "tip"] = "merge-base"
    env: Env = {}
    inputs: dict[InputName, Input] = {}
    runs_on: RunsOn = RunsOn()
    timeout: Duration | None = None
    measure: Measure = Measure()
    gate: Annotated[Annotated[bool, WORD] | Annotated[GateSection, SECTION], WORD_OR_SECTION] = True
    triggers: Triggers = DEFAULT_TRIGGERS


class SuiteFile(Section):
    version: Literal["1"] = "1"
    suites: dict[Name, Suite] = Field(min_length=1)
