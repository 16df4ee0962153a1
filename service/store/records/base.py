"""What all tables share."""

import re
import secrets
from typing import Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    Integer,
    MetaData,
    String,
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
