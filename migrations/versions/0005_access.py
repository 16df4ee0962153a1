"""Aliases' thresholds and moves, and keys for some models."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("aliases", sa.Column("threshold", sa.Double()))
    op.add_column("keys", sa.Column("models", sa.JSON(none_as_null=True)))
    op.create_table(
        "alias_moves",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("alias", sa.String(), nullable=False),
        sa.Column("previous_version", sa.Integer()),
        sa.Column("previous_threshold", sa.Double()),
        sa.Column("version", sa.Integer()),
        sa.Column("threshold", sa.Double()),
        sa.Column("key_id", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("serial", name="alias_moves_pkey"),
        sa.UniqueConstraint("id", name="alias_moves_id_key"),
    )
    op.create_index(
        "alias_moves_name_alias_serial_index", "alias_moves", ["name", "alias", "serial"]
    )
    op.create_table(
        "dataset_owners",
        sa.Column("dataset_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "name", name="dataset_owners_pkey"),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], "dataset_owners_dataset_id_fkey", ondelete="CASCADE"
        ),
    )
