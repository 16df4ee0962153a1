"""The moves of aliases."""

from sqlalchemy import Index
from sqlalchemy.orm import Mapped

from service.store.records.base import Resource


class MoveRecord(Resource):
    """Outlives its alias, its versions and its key, and goes with its name's last model."""

    __tablename__ = "alias_moves"
    __table_args__ = (Index(None, "name", "alias", "serial"),)

    name: Mapped[str]
    alias: Mapped[str]
    # None when the alias was made.
    previous_version: Mapped[int | None]
    previous_threshold: Mapped[float | None]
    # None when the alias was deleted.
    version: Mapped[int | None]
    threshold: Mapped[float | None]
    key_id: Mapped[str]
