"""The tables, on both databases."""

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import Session, SQLModel

from benchfleet_coordinator.store.tables.core import Attempt


def test_the_migrations_build_the_schema_that_the_code_expects(store):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_the_database_itself_refuses_a_second_live_attempt(store):
    live = store.claim()
    [other] = set(store.agents) - {live.agent_id}
    second = Attempt(**live.model_dump() | {"id": "x", "number": 2, "agent_id": other})
    with pytest.raises(sa.exc.IntegrityError):
        store.write(Session.add, second)
