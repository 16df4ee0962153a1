"""Names of datasets, and jobs on several datasets or like a model."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("name", sa.String()))
    op.create_index("datasets_name_index", "datasets", ["name"], unique=True)
    op.add_column("jobs", sa.Column("later_dataset_ids", sa.JSON(none_as_null=True)))
    op.add_column("jobs", sa.Column("like_model_id", sa.String()))
