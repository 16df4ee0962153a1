"""Each term owns one group of the design's columns. A kind is a file and a part of `AnyTerm`."""

from typing import get_args

from service.features.terms.calendar import Calendar
from service.features.terms.category import Category
from service.features.terms.missing import MissingFlag
from service.features.terms.numbers import Polynomial
from service.features.terms.shapes import Shapes
from service.features.terms.term import Term
from service.features.terms.text import Text

__all__ = ["TERMS", "AnyTerm", "Term"]

AnyTerm = Polynomial | MissingFlag | Category | Calendar | Text | Shapes
# In the order in which they are learned.
TERMS: tuple[type[Term], ...] = get_args(AnyTerm)
