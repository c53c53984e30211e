"""The table that makes a repeated request return the run that it made before."""

from sqlmodel import Field

from benchfleet_coordinator.store.columns import TableRow


class IdempotencyKey(TableRow, table=True):
    """A key that a caller sent with a request for a run or for a batch."""

    __tablename__ = "idempotency_keys"

    token_id: str = Field(foreign_key="tokens.id", primary_key=True)
    key: str = Field(primary_key=True)
    request_digest: str
    run_id: str | None = Field(default=None, foreign_key="runs.id")
    batch_id: str | None = Field(default=None, foreign_key="batches.id")
