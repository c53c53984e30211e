"""Makes one run for a request, however often it is sent."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlmodel import Session

from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.idempotency import IdempotencyKey
from benchfleet_shared.errors import ConflictError


@dataclass(frozen=True)
class RepeatableRequest:
    """A request for a run. Without a key, each sending of it is a new request."""

    token_id: str
    key: str | None
    content: object
    """What was asked for, as a JSON value."""

    def earlier_run(self, session: Session) -> str | None:
        """The id of the run that this request has made already, if any."""
        row = session.get(IdempotencyKey, (self.token_id, self.key)) if self.key else None
        if row and row.request_digest != digest(self.content):
            raise ConflictError(
                f"this idempotency key was sent with another request, which made run {row.run_id}; "
                "use a new key"
            )
        return row.run_id if row else None

    def enqueue_once(self, session: Session, enqueue: Callable[[Session], Run]) -> str:
        """Call `enqueue` unless the request has made a run already. Return the run's id."""
        if earlier := self.earlier_run(session):
            return earlier
        run = enqueue(session)
        if self.key:
            session.flush()
            session.add(
                IdempotencyKey(
                    token_id=self.token_id,
                    key=self.key,
                    request_digest=digest(self.content),
                    run_id=run.id,
                )
            )
        return run.id
