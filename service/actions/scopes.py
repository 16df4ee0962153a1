"""What a key may do."""

from dataclasses import dataclass
from typing import Self, get_args

from service.errors import ForbiddenError
from service.store.reach import Names
from service.store.records import KeyRecord, Scope

# Each scope may do all that the ones before it may.
SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True)
class Key:
    id: str
    scope: Scope
    models: Names = None

    @classmethod
    def of(cls, record: KeyRecord) -> Self:
        models = None if record.models is None else frozenset(record.models)
        return cls(record.id, record.scope, models)

    def allows(self, needed: Scope) -> bool:
        return SCOPES.index(self.scope) >= SCOPES.index(needed)

    def require(self, needed: Scope) -> None:
        if not self.allows(needed):
            detail = f"This needs a key of scope {needed!r}, and yours has {self.scope!r}."
            raise ForbiddenError("forbidden", detail)
