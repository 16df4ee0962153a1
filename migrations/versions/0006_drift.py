"""Counts of live requests."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    _create(
        "drift_counts",
        sa.Column("hour", sa.Integer(), nullable=False),
        sa.Column("tally", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("model_id", "hour", name="drift_counts_pkey"),
    )
    _create(
        "drift_verdicts",
        sa.Column("checked_at", sa.Double(), nullable=False),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.Column("drifted_columns", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("model_id", name="drift_verdicts_pkey"),
    )


def _create(table: str, *parts: sa.schema.SchemaItem) -> None:
    owner = sa.ForeignKey("models.id", name=f"{table}_model_id_fkey", ondelete="CASCADE")
    op.create_table(table, sa.Column("model_id", sa.String(), owner, nullable=False), *parts)
