"""A model's score along one or two of its columns, with all others at their average."""

from collections.abc import Mapping, Sequence

import numpy as np

from service.blocks import Floats
from service.errors import invalid_option
from service.features.encoder import SectionEncoder
from service.features.terms.axes import NumberAxis
from service.features.terms.quantity import Quantity
from service.features.terms.term import LevelTerm
from service.model import Model
from service.notices import quoted
from service.table import fold

MARGIN = 0.04
# A column's usual values, in standard deviations from its mean.
USUAL = np.linspace(-1.5, 1.5, 7)
RANKED_AT_ONCE = 64


class Section:
    def __init__(self, model: Model, *asked: str | None) -> None:
        """Along the named columns, and for each None the most telling of the rest."""
        self.model, self._encoder = model, SectionEncoder(model.plan, model.coefficients)
        varying = model.plan.numbers.varying
        starts = range(0, len(varying), RANKED_AT_ONCE)
        reaches = np.concatenate([self._reaches(varying[i : i + RANKED_AT_ONCE]) for i in starts])
        names = {index: quantity.column for index, quantity in enumerate(varying)}
        ranked = np.argsort(-reaches, kind="stable").tolist()
        self.quantities = [varying[i] for i in pick(asked, names, ranked, "number or date columns")]
        self.names = [quantity.column for quantity in self.quantities]
        self.dated = [quantity.is_date for quantity in self.quantities]
        # Whether nothing is held at its average.
        self.is_whole = len(model.plan.columns) == len(asked) and not model.plan.spans_of(LevelTerm)

    def remark(self, about_rows: str) -> str:
        held = "an average row has the other columns at their average"
        return about_rows if self.is_whole else f"{about_rows}; {held}"

    def spans(self, steps: int) -> list[Floats]:
        """Evenly spaced values of each column, to a little beyond its training range."""
        shares = np.linspace(-MARGIN, 1 + MARGIN, steps)
        return [q.low + shares * (q.high - q.low) for q in self.quantities]

    def scores(self, *values: Floats) -> Floats:
        """(points,) for one output, or (outputs, points)."""
        return self._scores(dict(zip(self.names, values, strict=True)))

    def _scores(self, values: Mapping[str, Floats]) -> Floats:
        """The encoder holds curves and pairs at their average, so their moves are added."""
        model, scores = self.model, self._encoder.scores(values)
        for grid in model.grids:
            own, average = model.coefficients[..., grid.span], model.plan.average[grid.span]
            mix = average.reshape(grid.shape.sizes[0], -1)
            # A side that does not move keeps the training rows' mix of its points.
            shares, moves = [mix.sum(axis=1)[None], mix.sum(axis=0)[None]], False
            for side, axis in enumerate(grid.axes):
                if isinstance(axis, NumberAxis) and axis.column in values:
                    places = axis.at(np.nan_to_num(values[axis.column], nan=axis.fill))
                    shares[side], moves = grid.shares(side, places), True
            if moves:
                tables = own.reshape(-1, *mix.shape)
                found = [((shares[0] @ table) * shares[1]).sum(axis=1) for table in tables]
                scores += np.reshape(found, scores.shape) - (own @ average)[..., None]
        return scores

    def _reaches(self, quantities: Sequence[Quantity]) -> Floats:
        """How far the score moves as each column in turn goes through its usual values."""
        moves = zip(quantities, np.kron(np.eye(len(quantities)), USUAL), strict=True)
        scores = self._scores({q.column: q.mean + q.sd * move for q, move in moves})
        return np.asarray(scores.reshape(-1, len(quantities), len(USUAL)).std(axis=2).max(axis=0))


def pick(
    asked: Sequence[str | None], names: dict[int, str], ranked: Sequence[int], what: str
) -> list[int]:
    """The index of each name asked for. The best-ranked others stand in for each None."""
    given = [None if name is None else _find(name, names, what) for name in asked]
    if len(asked) == 2 and given[0] is not None and given[0] == given[1]:
        raise invalid_option("The options x and y are the same. Choose two different ones.")
    spare = iter(sorted([index for index in ranked if index not in given][: given.count(None)]))
    return [next(spare) if index is None else index for index in given]


def _find(name: str, names: dict[int, str], what: str) -> int:
    exact = [index for index, known in names.items() if known == name]
    if found := exact or [index for index, known in names.items() if fold(known) == fold(name)]:
        return found[0]
    choices = quoted(names.values()) or "there are none"
    raise invalid_option(f"{name!r} is not among the model's {what}: {choices}.")
