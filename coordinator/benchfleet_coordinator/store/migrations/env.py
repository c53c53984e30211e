"""Alembic's entry point. The caller passes an open connection, inside its transaction."""

from alembic import context
from sqlmodel import SQLModel

from benchfleet_coordinator.store.tables import (  # noqa: F401
    acceptances,
    batches,
    core,
    forge,
    history,
    idempotency,
    named_tests,
    notifications,
    outbox,
    triggers,
)

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SQLModel.metadata,
    render_as_batch=True,
    render_item=context.config.attributes.get("render_item"),
)
context.run_migrations()
