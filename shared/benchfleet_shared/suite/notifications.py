"""A suite's `notify` section."""

from enum import StrEnum
from typing import Annotated

from benchfleet_shared.suite.fields import OneOrMany, Section, Variable
from benchfleet_shared.suite.triggers import Texts, selects


class NotifyEvent(StrEnum):
    """Something that a team can be told of."""

    REGRESSION = "regression"
    FAILURE = "failure"
    STEP = "step"
    CULPRIT = "culprit"
    AGENT = "agent"


class NotifySection(Section):
    """One entry of `notify`: the secret that holds an address, and what to send there."""

    secret: Variable
    on: Annotated[tuple[NotifyEvent, ...], OneOrMany] = tuple(NotifyEvent)
    branches: Texts = ()

    def events_for(self, branch: str | None) -> tuple[NotifyEvent, ...]:
        """The events to send about this branch. None stands for what belongs to no branch."""
        is_wanted = branch is None or not self.branches or selects(self.branches, branch)
        return self.on if is_wanted else ()
