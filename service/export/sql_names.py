"""Keeps a query's names apart in a database that cuts them short or ignores their case."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence

from service.export.dialects import Dialect
from service.export.formula import inexpressible
from service.families import Label


def probability_names(classes: Sequence[Label], sql: Dialect) -> list[str]:
    names = [f"probability_{_spelled(label)}" for label in classes]
    uses = Counter(map(sql.identity, names))
    names = [
        name if uses[sql.identity(name)] == 1 else sql.shortened(name, f"_{_digest(label)}")
        for name, label in zip(names, classes, strict=True)
    ]
    if len(set(map(sql.identity, names))) < len(names):
        raise inexpressible("One class is named as another's column. Rename it, and train again.")
    return names


def check_distinct(names: Iterable[str], sql: Dialect, remedy: str) -> None:
    """The database would take one column for the other, and raise no error."""
    seen: dict[bytes, str] = {}
    for name in names:
        if (other := seen.setdefault(sql.identity(name), name)) != name:
            habit = f"cuts names at {sql.max_name_bytes} bytes"
            raise inexpressible(
                f"{sql.title} {'ignores case' if sql.ignores_case else habit}, "
                f"so it cannot tell {other!r} from {name!r}. {remedy}"
            )


def _spelled(label: Label) -> str:
    """As in the heading of a CSV reply, but for a NUL, which no name in SQL can hold."""
    return str(label).lower() if isinstance(label, bool) else str(label).replace("\0", "\\0")


def _digest(label: Label) -> str:
    """Unlike a class's position, this means the same class in every version of a model."""
    return hashlib.sha256(str(label).encode()).hexdigest()[:8]
