"""Datasets, and the jobs that train on them."""

from sqlalchemy import JSON, Index
from sqlalchemy.orm import Mapped, mapped_column

from service.store.records.base import Document, JobState, Resource


class DatasetRecord(Resource):
    __tablename__ = "datasets"

    filename: Mapped[str | None]
    description: Mapped[Document]
    name: Mapped[str | None] = mapped_column(unique=True, index=True)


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
    # Those whose rows follow the first dataset's.
    later_dataset_ids: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    like_model_id: Mapped[str | None]

    @property
    def dataset_ids(self) -> list[str]:
        return [self.dataset_id, *(self.later_dataset_ids or ())]
