"""The keys of a suite file."""

import itertools
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import (
    Discriminator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from benchfleet_shared.model.plan import Mode
from benchfleet_shared.model.policy import Policy, Summary
from benchfleet_shared.model.samples import Better
from benchfleet_shared.suite.fields import (
    OTHER_SECTION,
    SECTION,
    WORD,
    WORD_OR_SECTION,
    Duration,
    Env,
    Key,
    OneOrMany,
    OneOrManySections,
    Pattern,
    Percent,
    RelativePath,
    Section,
    Text,
    Variable,
    bare,
    matching,
    variable_name,
)
from benchfleet_shared.suite.matrix import Matrix, cells_of
from benchfleet_shared.suite.notifications import NotifySection
from benchfleet_shared.suite.placement import Cache, CollectSection, Container, RunsOn
from benchfleet_shared.suite.publications import PublishSection
from benchfleet_shared.suite.results import ResultsSection
from benchfleet_shared.suite.triggers import DEFAULT_TRIGGERS, Logins, Triggers
from benchfleet_shared.text.suggest import did_you_mean

Name = Annotated[str, matching(r"\w[\w.-]{0,63}", "up to 64 letters, digits, '.', '_' or '-'")]


class Input(Section):
    """An entry of `inputs`: a value that whoever starts a run may give."""

    default: str | None = None
    required: bool = False
    pattern: Pattern | None = None
    description: str = ""

    _bare = bare("default")


class Variant(Section):
    """One side of a comparison between two environments."""

    name: Text | None = None
    env: Env = {}


class Variants(Section):
    """The form of `sides` that compares one commit under two environments."""

    base: Variant
    head: Variant

    @model_validator(mode="after")
    def _check_names_differ(self) -> Self:
        if (self.base.name or "base") == (self.head.name or "head"):
            raise ValueError("the variants have the same name; give each its own")
        return self


class Reference(Section):
    """The form of `sides` that compares head with a reference value that its harness prints."""

    reference: Text
    name: Text = "head"


def _form_of_sides(value: object) -> str:
    if not isinstance(value, dict):
        return WORD.tag
    return (OTHER_SECTION if "reference" in value else SECTION).tag


Sides = Annotated[
    Annotated[Literal["commits", "head"], WORD]
    | Annotated[Variants, SECTION]
    | Annotated[Reference, OTHER_SECTION],
    Discriminator(_form_of_sides),
]


Submodules = Annotated[
    Annotated[bool, WORD] | Annotated[tuple[RelativePath, ...], SECTION],
    Discriminator(lambda value: (SECTION if isinstance(value, list | tuple) else WORD).tag),
]


class OverrideSection(Section):
    """An entry of `measure.overrides`: settings for the benchmarks and metrics that match."""

    benchmark: Text = "*"
    metric: Text = "*"
    threshold: Percent | None = None
    fail_above: Percent | None = None
    ignore: bool | None = None
    better: Better | None = None
    exact: bool | None = None


class Measure(Section):
    """The `measure` section: how long to measure, and how small a change matters."""

    mode: Mode = Mode.INTERLEAVED
    budget: Duration | None = None
    threshold: Percent = Policy.threshold
    false_alarm_rate: Annotated[Percent, Field(gt=0, le=0.5)] = Policy.false_alarm_rate
    warmup: NonNegativeInt = Field(default=1, le=1000)
    min_rounds: PositiveInt | None = Field(default=None, le=10_000)
    max_rounds: PositiveInt | None = Field(default=None, le=10_000)
    pin: bool = True
    gpu_wait: Duration = 120
    summary: Summary | None = None
    overrides: tuple[OverrideSection, ...] = ()

    @model_validator(mode="after")
    def _check_round_limits(self) -> Self:
        if self.min_rounds and self.max_rounds and self.min_rounds > self.max_rounds:
            raise ValueError("min-rounds is above max-rounds; lower the one or raise the other")
        return self


class GateSection(Section):
    """The `gate` section: which verdicts fail a run, and whom to notify."""

    fail_above: Percent | None = None
    fail_inconclusive: bool = False
    fail_removed: bool = False
    notify: Logins = ()


class ProfileSection(Section):
    """The form of `profile` that names a command which writes folded stacks."""

    command: Text


Profile = Annotated[
    Annotated[Literal["regressions", "false"], WORD] | Annotated[ProfileSection, SECTION],
    WORD_OR_SECTION,
]


class Suite(Section):
    """One suite: what to build and run, where, when, and how to judge it."""

    run: Text
    build: Text | None = None
    supported_if: Text | None = None
    results: ResultsSection | None = None
    ignore_tests: Annotated[tuple[Text, ...], OneOrMany] = ()
    allow_exit: Annotated[tuple[Annotated[int, Field(ge=0, le=255)], ...], OneOrMany] = ()
    artifacts: Annotated[tuple[RelativePath, ...], OneOrMany] = ()
    from_head: Annotated[tuple[RelativePath, ...], OneOrMany] = ()
    submodules: Submodules = True
    whole_history: bool | None = None
    sides: Sides = "commits"
    base: Literal["merge-base", "tip"] = "merge-base"
    env: Env = {}
    secrets: Annotated[tuple[Variable, ...], OneOrMany] = ()
    inputs: dict[Key, Input] = {}
    matrix: Matrix | None = None
    runs_on: RunsOn = RunsOn()
    container: Container | None = None
    network: bool = False
    cache: Annotated[tuple[Cache, ...], OneOrManySections] = ()
    timeout: Duration | None = None
    concurrency: Text | None = None
    aliases: dict[Text, Text] = {}
    measure: Measure = Measure()
    gate: Annotated[Annotated[bool, WORD] | Annotated[GateSection, SECTION], WORD_OR_SECTION] = True
    profile: Profile = "false"
    bisect: bool = False
    triggers: Triggers = DEFAULT_TRIGGERS
    collect: CollectSection | None = None
    publish: Annotated[tuple[PublishSection, ...], OneOrManySections] = ()
    notify: Annotated[tuple[NotifySection, ...], OneOrManySections] = ()

    @property
    def to_notify(self) -> tuple[str, ...]:
        return self.gate.notify if isinstance(self.gate, GateSection) else ()

    @field_validator("aliases")
    @classmethod
    def _check_aliases(cls, aliases: dict[str, str]) -> dict[str, str]:
        if both := aliases.keys() & aliases.values():
            raise ValueError(
                f"{min(both)!r} is an old and a new name; map each old name to the current one"
            )
        return aliases

    @field_validator("cache")
    @classmethod
    def _check_caches_differ(cls, caches: tuple[Cache, ...]) -> tuple[Cache, ...]:
        places = [PurePosixPath(each.path or f"/{each.env}") for each in caches]
        if any(one.is_relative_to(other) for one, other in itertools.permutations(places, 2)):
            raise ValueError("two entries share a folder; keep one of them")
        return caches

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        lacking = [name for name, each in self.inputs.items() if each.required and not each.default]
        if self.triggers.schedule and lacking:
            raise ValueError(f"a schedule cannot give the input {lacking[0]!r}; add a default")
        axes = {key for cell in cells_of(self.matrix) for key in cell.values}
        if both := axes & self.inputs.keys():
            raise ValueError(f"{min(both)!r} is an input and a key of the matrix; rename one")
        for names in (axes, self.inputs):
            if len({variable_name(each) for each in names}) < len(names):
                raise ValueError(
                    f"two of {', '.join(sorted(names))} become the same variable; rename one"
                )
        if both := {each.secret for each in self.notify} & set(self.secrets):
            raise ValueError(f"no job may read the address in {min(both)}; drop it from `secrets`")
        keeps_files = self.artifacts or (self.collect and self.collect.artifacts)
        if any(each.files for each in self.publish) and not keeps_files:
            raise ValueError("`files` publishes artifacts; name them under `artifacts`")
        if len({(each.target, each.path.rstrip("/")) for each in self.publish}) < len(self.publish):
            raise ValueError("two entries of `publish` have the same destination; merge them")
        if self.ignore_tests and self.results is None:
            raise ValueError("`ignore-tests` needs a JUnit report; add `results`")
        if isinstance(self.sides, Reference) and self.results is None:
            raise ValueError("a reference is read from the results; add `results`")
        return self


class SuiteFile(Section):
    """A whole suite file."""

    version: Literal["1"] = "1"
    suites: dict[Name, Suite] = Field(min_length=1)
    default: Name | None = None

    @field_validator("default")
    @classmethod
    def _check_default(cls, name: str | None, info: ValidationInfo) -> str | None:
        suites = info.data.get("suites")
        if name and suites and name not in suites:
            raise ValueError(f"there is no suite {name!r}; {did_you_mean(name, suites)}")
        return name
