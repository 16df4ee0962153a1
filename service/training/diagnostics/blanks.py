"""Finds a column's missing cells again in a design, where they have been filled."""

from dataclasses import dataclass

import numpy as np

from service.blocks import Design, Mask
from service.features.plan import Plan
from service.features.terms.category import Category
from service.features.terms.missing import MissingFlag


@dataclass(frozen=True)
class Blanks:
    # Of the design's column that marks them, for each of the table's columns that has any.
    positions: dict[str, int]

    @staticmethod
    def of(plan: Plan) -> Blanks:
        flags = {term.column: span.start for term, span in plan.spans_of(MissingFlag)}
        slots = {
            term.column: span.start + term.missing_slot
            for term, span in plan.spans_of(Category)
            if term.has_missing
        }
        return Blanks(flags | slots)

    def rows(self, design: Design, *names: str) -> Mask:
        """Those that miss any of these columns."""
        marks = sorted(self.positions[name] for name in names if name in self.positions)
        if not marks:
            return np.zeros(design.rows, dtype=bool)
        return design.only(np.array(marks)).scores(np.ones(len(marks))) > 0
