"""Add repositories' forges and links, and the digest of what each message last sent."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("repositories", sa.Column("forge", sa.String(), nullable=True))
    op.add_column("repositories", sa.Column("link", sa.String(), nullable=True))
    # One that was never polled got its id from a signed webhook. A poll may have got a stranger's.
    op.execute(
        "UPDATE repositories SET forge = 'github', link = 'github:' || github_name "
        "WHERE github_id IS NOT NULL AND polled_tips IS NULL"
    )
    op.add_column("outbox", sa.Column("sent_digest", sa.String(), nullable=True))
