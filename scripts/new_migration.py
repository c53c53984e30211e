"""Draft the migration from the last one to store/tables/: new_migration.py "What it does."."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import alembic.command
import alembic.config
import sqlalchemy as sa

from benchfleet_coordinator.store.engines import MIGRATIONS, migrate, open_engine


def plain_type(kind: str, item: Any, _context: Any) -> str | bool:
    """A migration names SQLAlchemy's types alone, so that it outlives changes to ours."""
    if kind == "type" and isinstance(item, sa.Enum):
        return f"sa.String({item.length})"
    if kind == "type" and isinstance(item, sa.TypeDecorator):
        return f"sa.{item.impl_instance!r}"
    return False


def main(message: str) -> None:
    config = alembic.config.Config(attributes={"render_item": plain_type})
    config.set_main_option("script_location", MIGRATIONS)
    versions = Path(__file__).parent.parent.glob("coordinator/*/store/migrations/versions/0*.py")
    revision = f"{len(list(versions)) + 1:04}"
    with tempfile.TemporaryDirectory() as folder:
        engine = open_engine(f"sqlite:///{folder}/draft.db")
        migrate(engine)
        with engine.begin() as config.attributes["connection"]:
            alembic.command.revision(config, message, autogenerate=True, rev_id=revision)


if __name__ == "__main__":
    main(sys.argv[1])
