"""Add agents' kinds, unmet queues, swept attempts, batches' idempotency keys and probes."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("agents", sa.Column("kind", sa.String(), nullable=False, server_default=""))
    # Each agent is a kind of its own until it next connects.
    op.execute("UPDATE agents SET kind = id")
    op.add_column("queues", sa.Column("unmet_since", sa.DateTime(), nullable=True))
    op.add_column("queues", sa.Column("unmet_until", sa.DateTime(), nullable=True))
    op.add_column("attempts", sa.Column("swept", sa.Boolean(), nullable=True))
    op.create_index(op.f("ix_attempts_swept_finished_at"), "attempts", ["swept", "finished_at"])
    with op.batch_alter_table("idempotency_keys") as keys:
        keys.alter_column("run_id", existing_type=sa.String(), nullable=True)
        keys.add_column(sa.Column("batch_id", sa.String(), nullable=True))
        keys.create_foreign_key(
            op.f("fk_idempotency_keys_batch_id"), "batches", ["batch_id"], ["id"]
        )
    op.create_table(
        "probes",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_probes")),
    )
