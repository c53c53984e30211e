"""Add runs' verdicts, retries and cancellers, and the dates of pruning."""

import sqlalchemy as sa
from alembic import op

from benchfleet_shared.v1.verdicts_pb2 import Comparison

revision = "0004"
down_revision = "0003"

_VERDICTS = {
    1: "regressed",
    2: "improved",
    3: "unchanged",
    4: "inconclusive",
    5: "added",
    6: "removed",
    7: "failed",
    8: "incomparable",
}
_RESULTS = sa.text(
    "SELECT job_id, run_id, comparison FROM results JOIN jobs ON jobs.id = job_id "
    "WHERE state = 'succeeded' AND comparison IS NOT NULL AND job_id > :after "
    "ORDER BY job_id LIMIT 200"
)


def upgrade() -> None:
    op.add_column("runs", sa.Column("retry_of", sa.String(), nullable=True))
    op.add_column("runs", sa.Column("cancelled_by", sa.String(), nullable=True))
    op.create_index(op.f("ix_runs_retry_of"), "runs", ["retry_of"])
    op.add_column("attempts", sa.Column("log_pruned_at", sa.DateTime(), nullable=True))
    op.add_column("attempts", sa.Column("artifacts_pruned_at", sa.DateTime(), nullable=True))
    table = op.create_table(
        "found_verdicts",
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("verdict", sa.String(length=32), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_found_verdicts_run_id")),
        sa.PrimaryKeyConstraint("run_id", "verdict", name=op.f("pk_found_verdicts")),
    )
    op.bulk_insert(table, [{"run_id": run, "verdict": word} for run, word in _stored_verdicts()])


def _stored_verdicts() -> set[tuple[str, str]]:
    found: set[tuple[str, str]] = set()
    after = ""
    while results := op.get_bind().execute(_RESULTS, {"after": after}).all():
        for _, run_id, data in results:
            comparison = Comparison.FromString(bytes(data))
            numbers = {each.verdict for each in comparison.findings}
            found |= {(run_id, word) for number, word in _VERDICTS.items() if number in numbers}
            if comparison.unjudged:
                found.add((run_id, "not-judged"))
        after = results[-1].job_id
    return found
