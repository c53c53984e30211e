"""Add batches and acceptances."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "batches",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("repository_id", sa.String(), nullable=False),
        sa.Column("suite", sa.String(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("cancel_requested", sa.Boolean(), nullable=False),
        sa.Column("submitted_by", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.Column("backfill", sa.LargeBinary(), nullable=True),
        sa.Column("bisection", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["repository_id"], ["repositories.id"], name=op.f("fk_batches_repository_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_batches")),
    )
    with op.batch_alter_table("batches") as batch_op:
        batch_op.create_index(batch_op.f("ix_batches_finished_at"), ["finished_at"])

    op.create_table(
        "acceptances",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("repository_id", sa.String(), nullable=False),
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("head_sha", sa.String(), nullable=False),
        sa.Column("pull_number", sa.Integer(), nullable=True),
        sa.Column("suite", sa.String(), nullable=False),
        sa.Column("cell", sa.JSON(), nullable=False),
        sa.Column("benchmark", sa.String(), nullable=False),
        sa.Column("finding", sa.LargeBinary(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["repository_id"], ["repositories.id"], name=op.f("fk_acceptances_repository_id")
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_acceptances_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_acceptances")),
    )
    with op.batch_alter_table("acceptances") as batch_op:
        batch_op.create_index(
            batch_op.f("ix_acceptances_repository_id_suite_benchmark"),
            ["repository_id", "suite", "benchmark"],
        )

    op.create_table(
        "bisection_plans",
        sa.Column("batch_id", sa.String(), nullable=False),
        sa.Column("commits", sa.JSON(), nullable=False),
        sa.Column("plan", sa.LargeBinary(), nullable=False),
        sa.Column("queue_id", sa.String(), nullable=False),
        sa.Column("inputs", sa.JSON(), nullable=False),
        sa.Column("source_run_id", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["batch_id"], ["batches.id"], name=op.f("fk_bisection_plans_batch_id")
        ),
        sa.ForeignKeyConstraint(
            ["queue_id"], ["queues.id"], name=op.f("fk_bisection_plans_queue_id")
        ),
        sa.ForeignKeyConstraint(
            ["source_run_id"], ["runs.id"], name=op.f("fk_bisection_plans_source_run_id")
        ),
        sa.PrimaryKeyConstraint("batch_id", name=op.f("pk_bisection_plans")),
    )
    with op.batch_alter_table("bisection_plans") as batch_op:
        batch_op.create_index(batch_op.f("ix_bisection_plans_source_run_id"), ["source_run_id"])

    with op.batch_alter_table("pulls") as batch_op:
        batch_op.add_column(sa.Column("merge_commit", sa.String(), nullable=True))

    with op.batch_alter_table("runs") as batch_op:
        batch_op.add_column(sa.Column("new_commits", sa.JSON(none_as_null=True), nullable=True))
        batch_op.add_column(sa.Column("batch_id", sa.String(), nullable=True))
        batch_op.add_column(sa.Column("bisect_due", sa.Boolean(), nullable=True))
        batch_op.create_index(batch_op.f("ix_runs_batch_id"), ["batch_id"])
        batch_op.create_index(batch_op.f("ix_runs_bisect_due"), ["bisect_due"])
