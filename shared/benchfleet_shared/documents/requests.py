"""The bodies of the requests that change something."""

from typing import Annotated

from pydantic import ConfigDict, Field

from benchfleet_shared.documents.base import Document
from benchfleet_shared.model.plan import MeasureOptions, Mode
from benchfleet_shared.text.quantities import parse_duration, parse_percent

Name = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class _Request(Document):
    # A misspelt key would otherwise measure something else.
    model_config = ConfigDict(extra="forbid", defer_build=False)


class SubmitRequest(_Request):
    """A request for a run. Its keys are the options of `benchctl submit`."""

    repository: Name
    head: Name
    """The branch, tag or commit with the change."""
    base: Name | None = None
    """By default, the merge base with the default branch."""
    suite: Name | None = None
    inputs: dict[Name, Text] = Field(default_factory=dict)
    bench: tuple[Text, ...] = ()
    """Patterns for the benchmarks to measure; by default, all."""
    mode: Mode | None = None
    budget: Name | None = None
    """The most time to spend measuring, such as `90s`."""
    threshold: Name | None = None
    """The smallest change that matters, such as `2%`."""
    explain: bool = False
    """Profile what changed."""

    def measure_options(self) -> MeasureOptions:
        return MeasureOptions(
            mode=self.mode,
            budget_seconds=parse_duration(self.budget) if self.budget else None,
            threshold=parse_percent(self.threshold) if self.threshold else None,
            benchmarks=self.bench,
            explain=self.explain,
        )


class AcceptRequest(_Request):
    """A request to accept a run's regressions as meant."""

    reason: Text
    bench: tuple[Text, ...] = ()
    """Patterns for the benchmarks to accept; by default, all that regressed."""
