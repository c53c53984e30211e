"""What the handler of an event is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges.contract import ForgeRepository
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.scheduling.planner import PlannedRun
from benchfleet_coordinator.store import triggered
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables.core import Repository, Run
from benchfleet_coordinator.store.tables.triggers import Trigger, TriggerCause
from benchfleet_shared.suite.model import Suite

Effect = Callable[[Session, datetime], str]
"""The writes that an event calls for; it returns the delivery's outcome in words.

A handler only reads. Its effect runs in the transaction that marks the delivery as done.
"""


@dataclass(frozen=True)
class EventContext:
    """The repository that an event is about, and the means to read it."""

    database: Database
    mirrors: Mirrors
    repository: Repository
    api: ForgeRepository
    received_at: datetime

    async def permits(self, login: str, allow: Sequence[str] | None) -> bool:
        """Whether a user is on the allow list or, if there is no list, has write permission."""
        if allow is None:
            return await self.api.may_write(login)
        return login.casefold() in (each.casefold() for each in allow)


@dataclass(frozen=True)
class PlannedTrigger:
    """A planned run that an event calls for, with what its trigger will record."""

    planned: PlannedRun
    suite: Suite
    cause: TriggerCause

    def enqueue_once(
        self, session: Session, key: str, now: datetime, pull_number: int | None = None
    ) -> str:
        """Enqueue the run, unless the event that `key` names has started this suite before."""
        run = self.planned.run
        for earlier, _ in triggered.of_key(session, run.repository_id, key):
            if earlier.suite == run.suite:
                return f"{run.suite}: run {earlier.id} was started for this already"
        return self.enqueue(session, key, now, pull_number)

    def enqueue(self, session: Session, key: str, now: datetime, pull_number: int | None) -> str:
        run = self.planned.run
        comment = self.suite.triggers.comment
        trigger = Trigger(
            run_id=run.id,
            repository_id=run.repository_id,
            cause=self.cause,
            key=key,
            pull_number=pull_number,
            command=comment.command if comment else "",
            allow=list(comment.allow) if comment and comment.allow is not None else None,
            notify=list(self.suite.to_notify),
        )
        return describe(self.planned.enqueue(session, now, trigger))


def describe(run: Run) -> str:
    return f"{run.suite}: run {run.id} {run.state}"
