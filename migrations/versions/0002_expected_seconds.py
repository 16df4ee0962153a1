"""A job's expected running time, by which small jobs are told from long ones."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("expected_seconds", sa.Double()))
    op.create_index("jobs_state_expected_seconds_index", "jobs", ["state", "expected_seconds"])
