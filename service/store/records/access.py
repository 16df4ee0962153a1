"""Who may call."""

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from service.store.records.base import Record, Resource, Scope


class KeyRecord(Resource):
    """Known only by its digest. A revoked key keeps its row, so it cannot come back."""

    __tablename__ = "keys"

    digest: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[Scope]
    label: Mapped[str | None]
    revoked_at: Mapped[float | None]
    # The only model names that it reaches. None for all.
    models: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))


class DatasetOwnerRecord(Record):
    """One of the names that the key which uploaded a dataset was limited to."""

    __tablename__ = "dataset_owners"

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True
    )
    name: Mapped[str] = mapped_column(primary_key=True)


class SignInRecord(Record):
    """A browser that showed a key. Neither its token nor that key can be told from this."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str]
    seal: Mapped[str]
    expires_at: Mapped[float]
