"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    create_resource(
        "datasets",
        sa.Column("filename", sa.String),
        sa.Column("description", sa.JSON, nullable=False),
    )
    create_resource(
        "keys",
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("label", sa.String),
        sa.Column("revoked_at", sa.Double),
        sa.UniqueConstraint("digest", name="keys_digest_key"),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("key_id", sa.String, nullable=False),
        sa.Column("seal", sa.String, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    create_jobs()
    create_models()
    create_ledgers()
    counter = op.create_table(
        "revision",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("number", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(counter, [{"id": 1, "number": 0}])


def create_resource(table: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        *columns,
        sa.UniqueConstraint("id", name=f"{table}_id_key"),
    )


def create_jobs() -> None:
    create_resource(
        "jobs",
        sa.Column("state", sa.String, nullable=False),
        sa.Column("dataset_id", sa.String, nullable=False),
        sa.Column("validation_dataset_id", sa.String),
        sa.Column("model_id", sa.String),
        sa.Column("model_version", sa.Integer),
        sa.Column("name", sa.String),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("lapses", sa.Integer, nullable=False),
        sa.Column("lease_ends_at", sa.Double),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("progress", sa.JSON),
        sa.Column("error", sa.JSON),
        sa.Column("history", sa.JSON),
    )
    op.create_index("jobs_state_serial_index", "jobs", ["state", "serial"])


def create_models() -> None:
    op.create_table(
        "names",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("last_version", sa.Integer, nullable=False),
    )
    create_resource(
        "models",
        sa.Column("name", sa.String),
        sa.Column("version", sa.Integer),
        sa.Column("dataset_id", sa.String),
        sa.Column("job_id", sa.String),
        sa.Column("outline", sa.JSON, nullable=False),
        sa.Column("description", sa.JSON, nullable=False),
        sa.Column("document", sa.JSON, nullable=False),
        sa.Column("history", sa.JSON),
        sa.UniqueConstraint("name", "version", name="models_name_version_key"),
        sa.UniqueConstraint("job_id", name="models_job_id_key"),
    )
    op.create_table(
        "aliases",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("alias", sa.String, primary_key=True),
        sa.Column("model_id", sa.String, nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="aliases_model_id_fkey"),
    )
    op.create_index("models_name_serial_index", "models", ["name", "serial"])
    op.create_index("aliases_model_id_index", "aliases", ["model_id"])


def create_ledgers() -> None:
    op.create_table(
        "receipts",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("resource_id", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_index("receipts_created_at_index", "receipts", ["created_at"])
    op.create_table(
        "leftovers",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("expected_until", sa.Double),
    )
    op.create_table(
        "holds",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("ends_at", sa.Double, nullable=False),
    )
