"""Aliases' thresholds and moves, and keys for some models."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pass
