"""Add the branch of each pull request that Dependabot opened."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("pulls", sa.Column("dependabot_branch", sa.String(), nullable=True))
