"""Add tests by name."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "test_names",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("names", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_test_names")),
    )
    op.create_table(
        "test_outcomes",
        sa.Column("entry_id", sa.String(), nullable=False),
        sa.Column("cell_id", sa.String(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("measured_at", sa.DateTime(), nullable=False),
        sa.Column("names_id", sa.String(), nullable=False),
        sa.Column("outcomes", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["entry_id"], ["entries.id"], name=op.f("fk_test_outcomes_entry_id")
        ),
        sa.ForeignKeyConstraint(
            ["names_id"], ["test_names.id"], name=op.f("fk_test_outcomes_names_id")
        ),
        sa.PrimaryKeyConstraint("entry_id", name=op.f("pk_test_outcomes")),
    )
    op.create_index(
        op.f("ix_test_outcomes_cell_id_depth_measured_at"),
        "test_outcomes",
        ["cell_id", "depth", "measured_at"],
    )
