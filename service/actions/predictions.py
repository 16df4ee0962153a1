"""Predictions. Every way in, whatever its protocol, ends at `ServedModel.predict`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from pathlib import Path

from service import metrics
from service.actions import datasets
from service.actions.backend import Backend
from service.model import Model, Prediction, PredictOptions, predict
from service.notices import Notice
from service.store import models
from service.table import Chunk, ReadOptions, RowReader, Wanted, read_file

MOST_LOADED = 256
# Rows are encoded this many cells at a time, however many terms each one expands into.
CELLS_AT_ONCE = 2**21


class ServedModel:
    """A stored model, loaded and ready to predict."""

    def __init__(self, id: str, name: str | None, version: int | None, model: Model) -> None:
        self.id, self.name, self.version, self.model = id, name, version, model
        self.reader = RowReader(model.wanted)
        self.cells_per_row = model.plan.dense_width + len(model.wanted) + len(model.classes or ())
        self._counter = metrics.predictions(f"{name}@{version}" if name else id)

    def predict(self, chunk: Chunk, options: PredictOptions, first_row: int = 0) -> Prediction:
        if chunk.rows * self.cells_per_row <= CELLS_AT_ONCE:
            prediction = predict(self.model, chunk, options, first_row)
        else:
            prediction = Prediction.join(list(self._by_slices(chunk, options, first_row)))
        if chunk.notices:
            prediction.warnings = [*chunk.notices, *prediction.warnings]
        self._counter.inc(chunk.rows)
        return prediction

    def _by_slices(
        self, chunk: Chunk, options: PredictOptions, first_row: int
    ) -> Iterator[Prediction]:
        step = CELLS_AT_ONCE // self.cells_per_row
        for start in range(0, chunk.rows, step):
            columns = {name: cells[start : start + step] for name, cells in chunk.columns.items()}
            part = Chunk(min(step, chunk.rows - start), columns)
            yield predict(self.model, part, options, first_row + start)


@dataclass(slots=True)
class Batch:
    """The predictions for consecutive rows, and the input columns carried through beside them."""

    first_row: int
    rows: int
    prediction: Prediction
    kept: dict[str, list[str | None]]


def serve(backend: Backend, ref: str) -> ServedModel:
    known = backend.cache.get().models
    if served := known.get(ref):
        return served
    with backend.database.reading() as session:
        model_id = models.get(session, ref).id
    if len(known) >= MOST_LOADED:
        known.clear()
    served = known[ref] = _load(backend, model_id)
    return served


@lru_cache(MOST_LOADED)
def _load(backend: Backend, model_id: str) -> ServedModel:
    with backend.database.reading() as session:
        record = models.get(session, model_id)
        document = record.document
    return ServedModel(record.id, record.name, record.version, Model.from_document(document))


def predict_table(
    served: ServedModel, table: object, options: PredictOptions, keep: Sequence[str] = ()
) -> Batch:
    """`table` is parsed JSON."""
    chunk = served.reader.read(table)
    kept = _texts(RowReader(_as_text(keep)).read(table)) if keep else {}
    return Batch(0, chunk.rows, served.predict(chunk, options), kept)


@contextmanager
def predict_file(
    backend: Backend,
    served: ServedModel,
    upload: Path,
    reading: ReadOptions,
    options: PredictOptions,
    keep: Sequence[str] = (),
) -> Iterator[tuple[Iterator[Batch], Sequence[Notice]]]:
    """Batches in the file's order, and the notices about the file as a whole."""
    limit = backend.settings.max_upload_bytes
    with datasets.turn_to_read(upload), ExitStack() as files:
        chunks, notices = files.enter_context(
            read_file(upload, served.model.wanted, reading, limit)
        )
        kept: Iterator[dict[str, list[str | None]]] = repeat({})
        if keep:
            # Read apart, since a kept column may be a feature too and must stay as it was written.
            texts, _ = files.enter_context(read_file(upload, _as_text(keep), reading, limit))
            kept = map(_texts, texts)
        yield _batches(served, chunks, kept, options), notices


def _batches(
    served: ServedModel,
    chunks: Iterator[Chunk],
    kept: Iterator[dict[str, list[str | None]]],
    options: PredictOptions,
) -> Iterator[Batch]:
    first_row = 0
    for chunk in chunks:
        yield Batch(first_row, chunk.rows, served.predict(chunk, options, first_row), next(kept))
        first_row += chunk.rows


def _as_text(names: Sequence[str]) -> list[Wanted]:
    return [Wanted(name, "text") for name in names]


def _texts(chunk: Chunk) -> dict[str, list[str | None]]:
    texts = {}
    for name in chunk.columns:
        words = chunk.words(name)
        values = [*words.values, None]  # A missing cell's code is -1.
        texts[name] = [values[code] for code in words.codes.tolist()]
    return texts
