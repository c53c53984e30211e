"""Add stored steps, imports that can be undone, and each entry's packages."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "series_summaries",
        sa.Column("series_id", sa.String(), nullable=False),
        sa.Column("first_place", sa.String(), nullable=False),
        sa.Column("last_place", sa.String(), nullable=False),
        sa.Column("steps", sa.LargeBinary(), nullable=False),
        sa.Column("settled_steps", sa.Integer(), nullable=False),
        sa.Column("resume_depth", sa.Integer(), nullable=False),
        sa.Column("resume_skip", sa.Integer(), nullable=False),
        sa.Column("headline", sa.LargeBinary(), nullable=True),
        sa.Column("severity", sa.Double(), nullable=False),
        sa.Column("last_regression", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name=op.f("fk_series_summaries_series_id")
        ),
        sa.PrimaryKeyConstraint("series_id", name=op.f("pk_series_summaries")),
    )
    op.create_table(
        "series_changes",
        sa.Column("series_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("series_id", "id", name=op.f("pk_series_changes")),
    )
    op.execute("INSERT INTO series_changes (series_id, id, depth) SELECT id, '', 0 FROM series")
    op.create_table(
        "imports",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("repository_id", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("points", sa.Integer(), nullable=False),
        sa.Column("suites", sa.JSON(), nullable=False),
        sa.Column("series_ids", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["repository_id"], ["repositories.id"], name=op.f("fk_imports_repository_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
    )
    op.add_column("entries", sa.Column("import_id", sa.String(), nullable=True))
    op.create_index(op.f("ix_entries_import_id"), "entries", ["import_id"])
    op.add_column("entries", sa.Column("packages_id", sa.String(), nullable=True))
    op.create_table(
        "package_lists",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_package_lists")),
    )
