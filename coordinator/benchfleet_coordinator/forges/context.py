"""What the handler of an event has at hand, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges.github.api import RepositoryApi
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.scheduling.planner import PlannedRun
from benchfleet_coordinator.store import triggered
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables.core import Repository, Run
from benchfleet_coordinator.store.tables.triggers import Trigger, TriggerCause
from benchfleet_shared.suite.model import Suite

Effect = Callable[[Session, datetime], str]
"""A handler only reads. Its effect is applied in the transaction that marks the delivery as done,
and says what came of it."""


class IgnoredError(Exception):
    """The event calls for nothing; the message says why."""


@dataclass(frozen=True)
class Context:
    database: Database
    mirrors: Mirrors
    repository: Repository
    api: RepositoryApi
    received_at: datetime

    async def permits(self, login: str, allow: Sequence[str] | None) -> bool:
        """An allow list takes the place of write permission."""
        if allow is None:
            return await self.api.may_write(login)
        return login.casefold() in (each.casefold() for each in allow)


@dataclass(frozen=True)
class Launch:
    """A run that an event calls for."""

    draft: PlannedRun
    suite: Suite
    cause: TriggerCause

    def enqueue_once(
        self, session: Session, key: str, now: datetime, pull_number: int | None = None
    ) -> str:
        """Unless the happening that `key` names has started this suite before."""
        run = self.draft.run
        for earlier, _ in triggered.of_key(session, run.repository_id, key):
            if earlier.suite == run.suite:
                return f"{run.suite}: run {earlier.id} was started for this already"
        return self.enqueue(session, key, now, pull_number)

    def enqueue(self, session: Session, key: str, now: datetime, pull_number: int | None) -> str:
        run, comment = self.draft.run, self.suite.triggers.comment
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
        return describe(self.draft.enqueue(session, now, trigger))


def describe(run: Run) -> str:
    return f"{run.suite}: run {run.id} {run.state}"
