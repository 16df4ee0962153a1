"""Surveys the training rows and freezes a plan. It never sees the target."""

from collections.abc import Sequence
from typing import Any

from service.blocks import Floats
from service.features.plan import Plan, in_design_order
from service.features.terms import TERMS
from service.features.terms.term import Request
from service.table import Chunk


def survey(request: Request, chunk: Chunk, weights: Floats | None) -> tuple[Any, ...]:
    """The function of one block. Its results merge by `add`."""
    return tuple(kind.survey(request, chunk, weights) for kind in TERMS)


def freeze(request: Request, seen: Sequence[Any], rows: float) -> tuple[Plan, int]:
    """The plan, and the cells that it will fill beyond its `cells_per_row`.

    `rows` is how many observations the weights stand for.
    """
    terms: list[Any] = []
    cells = 0
    for kind, found in zip(TERMS, seen, strict=True):
        terms += kind.learn(request, found, rows, terms)
        cells += kind.surveyed_cells(found)
    return Plan(list(request.columns), in_design_order(terms)), cells
