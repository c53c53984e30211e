"""The tables, on both databases."""

import alembic.command
import alembic.config
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import Session, SQLModel

from benchfleet_coordinator.store.engines import MIGRATIONS
from benchfleet_coordinator.store.tables.core import Attempt


def test_the_migrations_build_the_schema_that_the_code_expects(store):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_an_upgrade_keeps_the_links_that_webhooks_made_and_not_those_of_polls():
    config = alembic.config.Config()
    config.set_main_option("script_location", MIGRATIONS)
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as connection:
        config.attributes["connection"] = connection
        alembic.command.upgrade(config, "0007")
        connection.exec_driver_sql(
            "INSERT INTO repositories (id, name, url, github_id, github_name, polled_tips, public, "
            "looks_asked, created_at) VALUES (?, ?, '/mirror', 7, 'a/b', ?, 0, 0, '2026-01-01')",
            [("1", "hooked", None), ("2", "polled", "{}")],
        )
        alembic.command.upgrade(config, "head")
        links = connection.exec_driver_sql("SELECT name, link FROM repositories").all()
    assert dict(links) == {"hooked": "github:a/b", "polled": None}


def test_the_database_itself_refuses_a_second_live_attempt(store):
    live = store.claim()
    [other] = set(store.agents) - {live.agent_id}
    second = Attempt(**live.model_dump() | {"id": "x", "number": 2, "agent_id": other})
    with pytest.raises(sa.exc.IntegrityError):
        store.write(Session.add, second)
