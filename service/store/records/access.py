"""Who may call."""

from sqlalchemy.orm import Mapped, mapped_column

from service.store.records.base import Record, Resource, Scope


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
