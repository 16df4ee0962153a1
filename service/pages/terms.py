"""A model's tables of columns and terms, a page at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

from service.evaluation import terminal
from service.evaluation.effects import ranked
from service.evaluation.summary import Selection, summary
from service.model import Model

PAGE_ROWS = 500


def tables(model: Model, prefix: str = "", offset: int = 0) -> dict[str, Any]:
    """Each table's rows from `offset` on, of those whose names have the `prefix`."""
    found = summary(model, Selection(term=prefix, offset=offset, limit=PAGE_ROWS))
    if model.target is None:
        return {"summary": found}
    parts = ranked(model)
    total = sum(size for _, size in parts) or 1
    sizes = [{"column": part.name, "size": size, "share": size / total} for part, size in parts]
    has_effects = terminal.has_marginal_effects(model, found)
    lists = {
        "importance": _named(sizes, prefix),
        "joint_tests": _named(found["columns"], prefix) if terminal.has_joint_tests(found) else [],
        "marginal_effects": found["marginal_effects"] if has_effects else [],
    }
    longest = max(found["total_terms"], *map(len, lists.values()))
    return {
        **{name: rows[offset : offset + PAGE_ROWS] for name, rows in lists.items()},
        "summary": found,
        "errors": " ".join(terminal.errors_in_words(found)),
        "earlier": max(offset - PAGE_ROWS, 0) if offset else None,
        "later": offset + PAGE_ROWS if offset + PAGE_ROWS < longest else None,
    }


def _named(rows: Sequence[Mapping[str, Any]], prefix: str) -> list[Mapping[str, Any]]:
    return [row for row in rows if row["column"].startswith(prefix)]
