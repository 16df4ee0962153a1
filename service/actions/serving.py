"""A loaded model: what it weighs, what a row costs it, and its predictions a slice at a time."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from prometheus_client import Counter

from service import abandonment, metrics
from service.actions.watching import Watch
from service.errors import InvalidInputError
from service.features.terms.shapes import Shapes
from service.model import Model, Prediction, PredictOptions, predict
from service.model.prediction import Observer
from service.table import Chunk, Numbers, RowReader, Words

# Work is counted in cells: a number of 8 bytes, handled once. A slice takes some tens of ms.
CELLS_AT_ONCE = 2**22
CELLS_PER_VALUE = 16
CELLS_PER_CHARACTER = 4
# A model with more levels and words than this builds its lookup tables only when it needs them.
MAX_WARMED_LEVELS = 200_000
# With the lookup tables and names that use adds to a model.
BYTES_PER_LEVEL, BYTES_PER_COLUMN, BYTES_PER_MODEL = 500, 4000, 2**17
BYTES_PER_POINT, BYTES_PER_KNOT = 300, 100
# A cell of a curve or pair in a sparse matrix, with the copies that are made of it.
CELLS_PER_CORNER = 5


@dataclass(slots=True)
class Batch:
    """The predictions for consecutive rows, and the input columns carried through beside them."""

    first_row: int
    rows: int
    prediction: Prediction
    kept: dict[str, list[str | None]]


class ServedModel:
    def __init__(
        self,
        id: str,
        name: str | None,
        version: int | None,
        model: Model,
        watch: Watch | None = None,
    ) -> None:
        self.id, self.name, self.version, self.model = id, name, version, model
        self.reader = RowReader(model.wanted)
        self.used_at = 0.0
        self.watch = watch
        self._observe = watch.see if watch else None
        self._texts = [column.name for column in model.wanted if column.type == "text"]
        self._outputs = len(np.atleast_2d(model.coefficients))
        self._plain_cells = self._count_plain_cells()
        self._name_characters = sum(len(column.name) for column in model.wanted)
        plan = model.plan
        levels = [text for term in plan.terms for text in term.strings()]
        self.is_warm, self._may_warm_up = False, len(levels) <= MAX_WARMED_LEVELS
        self.bytes = (
            BYTES_PER_MODEL
            + BYTES_PER_COLUMN * (len(model.wanted) + len(model.warnings))
            + BYTES_PER_LEVEL * (len(levels) + plan.dense_width)
            + 4 * sum(map(len, levels))
            + (_bytes_of(plan.shapes) if plan.shapes else 0)
            + 4 * model.coefficients.nbytes
            + 32 * (len(model.inference.std_errors) + 2 * self._outputs**2)
            + (model.scatter.root.nbytes if model.scatter and model.scatter.root is not None else 0)
            + (model.probability_variance.root.nbytes if model.probability_variance else 0)
            + (BYTES_PER_LEVEL * model.theta.size if model.statistics else 0)
            + (4 * model.profile.tally.nbytes if model.profile else 0)
        )

    @cached_property
    def _counter(self) -> Counter:
        """A series lasts as long as its process, so a model that is only looked at gets none."""
        return metrics.predictions(f"{self.name}@{self.version}" if self.name else self.id)

    def _count_plain_cells(self) -> int:
        model = self.model
        sparse = model.plan.cells_per_row - model.plan.dense_width
        design = model.plan.dense_width + self._outputs * (sparse + 4)
        # Placing a row takes several arrays, each with a cell for every axis.
        design += 8 * len(model.plan.shapes.axes) if model.plan.shapes else 0
        label = max((len(str(label)) for label in model.classes or ()), default=0)
        # Each column may have a warning, which in CSV names it in every row.
        warnings = sum(4 + len(column.name) // 8 for column in model.wanted)
        return design + warnings + CELLS_PER_VALUE * self._outputs + label

    def warm_up(self) -> None:
        """Does the imports and builds the tables that the event loop must not wait for."""
        if self._may_warm_up and not self.is_warm:
            row = {c.name: None if c.type in ("number", "date") else "?" for c in self.model.wanted}
            with suppress(InvalidInputError):
                predict(self.model, self.reader.read([row]), PredictOptions())
            self.is_warm = True

    def values_per_row(self, options: PredictOptions, kept: int = 0) -> int:
        """As the limit on a reply counts them."""
        explained = len(self.model.wanted) if options.explain else 0
        ends = 2 * self._outputs if options.interval and self.model.probability_variance else 0
        return kept + ends + (1 + explained) * max(1, len(self.model.classes or ()))

    def cells_per_row(self, options: PredictOptions, kept: int = 0) -> int:
        """Without the row's own text."""
        cells, model = self._plain_cells + CELLS_PER_VALUE * kept, self.model
        if (options.explain or options.interval) and (shapes := model.plan.shapes):
            cells += CELLS_PER_CORNER * shapes.cells_per_row
        if options.explain:
            values = len(model.wanted) * (self._outputs + 2) + 40 * bool(self._texts)
            cells += CELLS_PER_VALUE * values + self._name_characters
        if options.interval and model.scatter and model.scatter.root is not None:
            cells += 2 * len(model.scatter.root)
        if options.interval and (variance := model.probability_variance):
            cells += self._outputs * (4 * len(variance.root) + 2 * CELLS_PER_VALUE)
        return cells

    def cells_per_call(self, options: PredictOptions) -> int:
        """The work that even one row takes, where every coefficient is gone through."""
        size = self.model.coefficients.size
        variance = self.model.probability_variance
        cells = variance.root.size if variance and options.interval else 0
        if options.explain:
            return cells + CELLS_PER_VALUE * size
        return cells + (size if self._texts or self.model.clusters else 0)

    def predict(
        self,
        chunk: Chunk,
        options: PredictOptions,
        first_row: int = 0,
        observe: Observer | None = None,
    ) -> Prediction:
        """`observe` counts the rows in place of the model's own watch."""
        prediction = predict(self.model, chunk, options, first_row, observe or self._observe)
        self._counter.inc(chunk.rows)
        return _with_notices(prediction, chunk) if chunk.notices else prediction

    def predict_uncounted(self, table: object, options: PredictOptions) -> Prediction:
        """For a few rows that someone is trying out, which are no part of drift or the metrics."""
        chunk = self.reader.read(table)
        return _with_notices(predict(self.model, chunk, options), chunk)

    def batches(
        self,
        chunk: Chunk,
        kept: Mapping[str, Words],
        options: PredictOptions,
        first_row: int = 0,
        observe: Observer | None = None,
    ) -> Iterator[Batch]:
        """Each takes little time and memory, however wide the model or long the cells."""
        cells = np.full(chunk.rows, self.cells_per_row(options, len(kept)))
        for words in (*map(chunk.words, self._texts), *kept.values()):
            lengths = np.array([*map(len, words.values), 0])
            cells += CELLS_PER_CHARACTER * lengths[words.codes]
        spent, start = cells.cumsum(out=cells), 0
        while start < chunk.rows:
            abandonment.check()
            allowed = CELLS_AT_ONCE + (spent[start - 1] if start else 0)
            stop = max(int(spent.searchsorted(allowed, "right")), start + 1)
            rows = slice(start, stop)
            part = chunk if stop - start == chunk.rows else _sliced(chunk, rows)
            prediction = self.predict(part, options, first_row + start, observe)
            texts = {name: spelled(words[rows]) for name, words in kept.items()}
            yield Batch(first_row + start, part.rows, prediction, texts)
            start = stop


def _with_notices(prediction: Prediction, chunk: Chunk) -> Prediction:
    prediction.warnings = [*chunk.notices, *prediction.warnings]
    return prediction


def _bytes_of(shapes: Shapes) -> int:
    """Each point's name repeats those of its columns."""
    points = sum(s.width * (BYTES_PER_POINT + 4 * len(shapes.label(s))) for s in shapes.shapes)
    return points + sum(BYTES_PER_COLUMN + BYTES_PER_KNOT * axis.size for axis in shapes.axes)


def spelled(words: Words) -> list[str | None]:
    return [words.values[code] if code >= 0 else None for code in words.codes.tolist()]


def _sliced(chunk: Chunk, rows: slice) -> Chunk:
    columns = {name: _pruned(cells[rows]) for name, cells in chunk.columns.items()}
    notices = () if rows.start else chunk.notices
    return replace(chunk, rows=rows.stop - rows.start, columns=columns, notices=notices)


def _pruned(cells: Numbers | Words) -> Numbers | Words:
    """Without the values of other slices, each of which would be looked up again."""
    if not isinstance(cells, Words) or len(cells.values) <= len(cells.codes):
        return cells
    used, codes = np.unique(np.append(cells.codes, -1), return_inverse=True)
    values = [cells.values[code] for code in used[1:].tolist()]
    return Words((codes[:-1] - 1).astype(np.int32), values)
