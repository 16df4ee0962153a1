"""Scores that are kept."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    model = sa.ForeignKey("models.id", name="scores_model_id_fkey", ondelete="CASCADE")
    op.create_table(
        "scores",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("model_id", sa.String, model, nullable=False),
        sa.Column("name", sa.String),
        sa.Column("version", sa.Integer),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("result", sa.JSON, nullable=False),
        sa.UniqueConstraint("id", name="scores_id_key"),
        sa.UniqueConstraint("model_id", "fingerprint", name="scores_model_id_fingerprint_key"),
    )
    op.create_index("scores_name_serial_index", "scores", ["name", "serial"])
