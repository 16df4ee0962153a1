"""Each column's and each pair's effect on the score, the most important first."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from service.errors import NotFoundError
from service.evaluation.sides import Side
from service.evaluation.tables import Table, reach, tabulate
from service.model.importance import estimate, importances
from service.model.model import Model
from service.model.parts import Part
from service.table.cells.dates import spell_date

# By the number of a table's axes: the values along a number, and the most levels.
RESOLUTION = {1: (21, 200), 2: (15, 24)}
# A page ends at whichever comes first. A table is cut to its first classes to fit on one.
MAX_ITEMS, MAX_ROWS = 1000, 20_000


def ranked(model: Model) -> list[tuple[Part, float]]:
    return sorted(zip(model.parts, importances(model), strict=True), key=lambda each: -each[1])


def effects(
    model: Model, level: float = 0.95, offset: int = 0, limit: int = MAX_ITEMS
) -> dict[str, Any]:
    if model.target is None:
        raise NotFoundError("no_effects", "Clustering has no effects. See the model's clusters.")
    items: list[dict[str, Any]] = []
    rows = 0
    for part, importance in ranked(model)[offset : offset + limit]:
        shown = [piece for piece in part.pieces if len(piece.sources) in RESOLUTION]
        tables = [tabulate(model, piece, *RESOLUTION[len(piece.sources)]) for piece in shown]
        freedom = sum(grid.shape.freedom for grid in part.grids) if part.grids else None
        item = {"name": part.name, "kind": part.kind, "columns": part.columns}
        spelled = [_spelled(model, table, level) for table in tables]
        items.append(
            item | {"importance": importance, "degrees_of_freedom": freedom, "tables": spelled}
        )
        if (rows := rows + sum(len(table["rows"]) for table in spelled)) >= MAX_ROWS:
            break
    return {
        "link": model.target.family.link.name,
        "baseline": (model.coefficients @ model.plan.average).tolist(),
        "confidence": level,
        "importance": "measured" if model.importance else "estimated",
        "items": items,
        "total_items": len(model.parts),
    }


def shape_rows(model: Model) -> Iterator[dict[str, Any]]:
    """A summary's row for each curve and pair. Its importance leaves out flags and cycles."""
    for part, importance in ranked(model) if model.grids else ():
        for piece in part.pieces:
            for grid in piece.grids:
                yield {
                    "term": grid.label,
                    "columns": part.columns,
                    "degrees_of_freedom": grid.shape.freedom,
                    "importance": importance if len(part.pieces) == 1 else estimate(model, piece),
                }


def _spelled(model: Model, table: Table, level: float) -> dict[str, Any]:
    points = list(product(*map(_values, table.sides)))
    labels = (model.classes or ()) if model.theta.ndim == 2 else ()
    shown = min(len(table.effects), MAX_ROWS // max(len(points), 1))
    errors = table.effects * np.nan if table.errors is None else table.errors
    margins, rows = reach(model, level) * errors, []
    for output in range(shown):
        effect, margin = table.effects[output].ravel(), margins[output].ravel()
        figures = np.column_stack([effect, effect - margin, effect + margin])
        known = np.where(np.isfinite(figures), figures, None).tolist()  # type: ignore[call-overload]
        label = {"class": labels[output]} if labels else {}
        for point, (value, low, high) in zip(points, known, strict=True):
            rows.append(
                label | {"at": list(point), "effect": value, "ci_low": low, "ci_high": high}
            )
    is_cut = shown < len(table.effects) or any(len(s.values) < s.total for s in table.sides)
    axes = [side.name for side in table.sides]
    return {"axes": axes, "interval": table.basis, "complete": not is_cut, "rows": rows}


def _values(side: Side) -> list[Any]:
    if side.labels is not None:
        return side.labels
    return [*map(spell_date, side.values.tolist())] if side.is_date else [*side.values.tolist()]
