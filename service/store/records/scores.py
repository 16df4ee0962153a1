"""How models scored on datasets."""

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from service.store.records.base import Document, Resource


class ScoreRecord(Resource):
    """It outlives its dataset, and goes with its model."""

    __tablename__ = "scores"
    __table_args__ = (UniqueConstraint("model_id", "fingerprint"), Index(None, "name", "serial"))

    model_id: Mapped[str] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"))
    # The model's, which never change.
    name: Mapped[str | None]
    version: Mapped[int | None]
    # So that scoring the same rows again adds nothing.
    fingerprint: Mapped[str]
    result: Mapped[Document]
