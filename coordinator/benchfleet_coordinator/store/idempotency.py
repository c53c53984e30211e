"""Makes one run, or one batch, for a request, however often it is sent."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlmodel import Session

from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.tables.batches import Batch
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.idempotency import IdempotencyKey
from benchfleet_shared.errors import ConflictError, InputError

_MAX_KEY_LENGTH = 200


@dataclass(frozen=True)
class RepeatableRequest:
    """A request for a run or a batch. Without a key, each sending of it is a new request."""

    token_id: str
    key: str | None
    content: object
    """What was asked for, as a JSON value."""

    def __post_init__(self) -> None:
        if self.key and not (len(self.key) <= _MAX_KEY_LENGTH and self.key.isprintable()):
            raise InputError(
                f"an idempotency key is up to {_MAX_KEY_LENGTH} printable characters; use another"
            )

    def earlier(self, session: Session) -> str | None:
        """The id of what this request has made already, if anything."""
        row = session.get(IdempotencyKey, (self.token_id, self.key)) if self.key else None
        if row is None:
            return None
        made = row.run_id or row.batch_id
        if row.request_digest != digest(self.content):
            raise ConflictError(
                f"this idempotency key was sent with another request, which made run {made}; "
                "use a new key"
            )
        return made

    def enqueue_once(self, session: Session, enqueue: Callable[[Session], Run | Batch]) -> str:
        """Call `enqueue` unless the request has made something already. Return that thing's id."""
        if earlier := self.earlier(session):
            return earlier
        made = enqueue(session)
        if self.key:
            session.flush()
            session.add(
                IdempotencyKey(
                    token_id=self.token_id,
                    key=self.key,
                    request_digest=digest(self.content),
                    run_id=made.id if isinstance(made, Run) else None,
                    batch_id=made.id if isinstance(made, Batch) else None,
                )
            )
        return made.id
