"""The tables. A test holds the migrations equal to them."""

import re
import secrets
from typing import Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from service.store.clock import Now

Document = dict[str, Any]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Scope = Literal["predict", "write", "admin"]

LIVE_STATES: tuple[JobState, ...] = ("queued", "running")
ID = re.compile(r"[a-z]+_[0-9a-f]{24}")


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


class Record(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "uq": "%(table_name)s_%(column_0_N_name)s_key",
            "fk": "%(table_name)s_%(column_0_name)s_fkey",
            "ix": "%(table_name)s_%(column_0_N_name)s_index",
        }
    )
    type_annotation_map: ClassVar = {
        Document: JSON(none_as_null=True),
        JobState: String,
        Scope: String,
        float: Double,
    }


class Resource(Record):
    """What users address by id and list newest first. Times are seconds since 1970, UTC."""

    __abstract__ = True
    __mapper_args__: ClassVar = {"eager_defaults": True}  # type: ignore[misc]

    serial: Mapped[int] = mapped_column(
        BigInteger().with_variant(Integer, "sqlite"), primary_key=True, sort_order=-1
    )
    id: Mapped[str] = mapped_column(unique=True, sort_order=-1)
    created_at: Mapped[float] = mapped_column(default=Now(), sort_order=-1)


class DatasetRecord(Resource):
    __tablename__ = "datasets"

    filename: Mapped[str | None]
    description: Mapped[Document]


class JobRecord(Resource):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "serial"), Index(None, "state", "expected_seconds"))

    state: Mapped[JobState] = mapped_column(default="queued")
    # No id here is a foreign key: a finished job outlives its datasets and its model.
    dataset_id: Mapped[str]
    validation_dataset_id: Mapped[str | None]
    model_id: Mapped[str | None]
    model_version: Mapped[int | None]
    name: Mapped[str | None]
    attempt: Mapped[int] = mapped_column(default=0)
    lapses: Mapped[int] = mapped_column(default=0)
    lease_ends_at: Mapped[float | None]
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]
    options: Mapped[Document]
    progress: Mapped[Document | None]
    error: Mapped[Document | None]
    history: Mapped[Document | None] = mapped_column(deferred=True)
    # A job with none counts as long.
    expected_seconds: Mapped[float | None]


class NameRecord(Record):
    """Outlives its models, so that no version number is given twice."""

    __tablename__ = "names"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]


class ModelRecord(Resource):
    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("name", "version"), Index(None, "name", "serial"))

    name: Mapped[str | None]
    version: Mapped[int | None]
    dataset_id: Mapped[str | None]
    job_id: Mapped[str | None] = mapped_column(unique=True)
    # For lists: the description without the fields that run to megabytes for a model of text.
    outline: Mapped[Document]
    description: Mapped[Document]
    document: Mapped[Document] = mapped_column(deferred=True)
    # {"costs": …, "path": …, "options": …} of the descent, since the job may be deleted.
    history: Mapped[Document | None] = mapped_column(deferred=True)


class AliasRecord(Record):
    __tablename__ = "aliases"

    name: Mapped[str] = mapped_column(primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"), index=True)


class KeyRecord(Resource):
    """Known only by its digest. A revoked key keeps its row, so it cannot come back."""

    __tablename__ = "keys"

    digest: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[Scope]
    label: Mapped[str | None]
    revoked_at: Mapped[float | None]


class SignInRecord(Record):
    """A browser that showed a key. Neither its token nor that key can be told from this."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str]
    seal: Mapped[str]
    expires_at: Mapped[float]


class IdempotencyRecord(Record):
    """What a request with an Idempotency-Key made."""

    __tablename__ = "receipts"

    digest: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    resource_id: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=Now(), index=True)


class LeftoverRecord(Record):
    """A dataset's file with no dataset. Once it is no longer expected, it may be removed."""

    __tablename__ = "leftovers"

    id: Mapped[str] = mapped_column(primary_key=True)
    expected_until: Mapped[float | None]


class HoldRecord(Record):
    """A backup under way, during which no dataset's file is removed."""

    __tablename__ = "holds"

    id: Mapped[str] = mapped_column(primary_key=True)
    ends_at: Mapped[float]


class RevisionRecord(Record):
    """One row, counting the changes to what a key or a model reference means."""

    __tablename__ = "revision"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    number: Mapped[int] = mapped_column(BigInteger)
