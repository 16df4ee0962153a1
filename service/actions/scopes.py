"""What a key may do."""

from dataclasses import dataclass
from typing import get_args

from service.store.records import Scope

# Each scope may do all that the ones before it may.
SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True)
class Key:
    id: str
    scope: Scope

    def allows(self, needed: Scope) -> bool:
        return SCOPES.index(self.scope) >= SCOPES.index(needed)
