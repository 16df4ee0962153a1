"""The tables. A test holds the migrations equal to them."""

from service.store.records import aliases, drift, scores
from service.store.records.access import KeyRecord, SignInRecord
from service.store.records.base import (
    ID,
    LIVE_STATES,
    Document,
    JobState,
    Record,
    Resource,
    Scope,
    new_id,
)
from service.store.records.models import AliasRecord, ModelRecord, NameRecord
from service.store.records.training import DatasetRecord, JobRecord
from service.store.records.upkeep import (
    HoldRecord,
    IdempotencyRecord,
    LeftoverRecord,
    RevisionRecord,
)

__all__ = [
    "ID",
    "LIVE_STATES",
    "AliasRecord",
    "DatasetRecord",
    "Document",
    "HoldRecord",
    "IdempotencyRecord",
    "JobRecord",
    "JobState",
    "KeyRecord",
    "LeftoverRecord",
    "ModelRecord",
    "NameRecord",
    "Record",
    "Resource",
    "RevisionRecord",
    "Scope",
    "SignInRecord",
    "aliases",
    "drift",
    "new_id",
    "scores",
]
