"""Models, their names and their aliases."""

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from service.store.records.base import Document, Record, Resource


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
    # In place of the model's own.
    threshold: Mapped[float | None]
