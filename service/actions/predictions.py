"""Predictions. Every way in, whatever its protocol, ends at `ServedModel.predict`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

from service.actions import datasets
from service.actions.backend import Backend
from service.actions.resolving import serve
from service.actions.serving import Batch, ServedModel, spelled
from service.model import PredictOptions
from service.notices import Notice
from service.table import Chunk, ColumnSpec, ReadOptions, RowReader, Words, read_file

__all__ = [
    "Answers",
    "Batch",
    "ServedModel",
    "predict_file",
    "predict_rows",
    "predict_table",
    "serve",
]


@dataclass(frozen=True)
class Answers:
    """Batches in the table's order. None is computed until it is taken, so sizing comes first."""

    batches: Iterator[Batch]
    values_per_row: int
    # None for a file, whose rows are counted as they come.
    rows: int | None = None
    # About a file as a whole.
    notices: Sequence[Notice] = ()


def predict_table(
    served: ServedModel, table: object, options: PredictOptions, keep: Sequence[str] = ()
) -> Batch:
    """All at once, for parsed JSON that is known to be little work."""
    chunk = served.reader.read(table)
    kept = {name: spelled(words) for name, words in _kept(table, keep).items()} if keep else {}
    return Batch(0, chunk.rows, served.predict(chunk, options), kept)


def predict_rows(
    served: ServedModel, table: object, options: PredictOptions, keep: Sequence[str] = ()
) -> Answers:
    """`table` is parsed JSON, or `Columns`."""
    chunk, kept = served.reader.read(table), _kept(table, keep) if keep else {}
    width = served.values_per_row(options, len(kept))
    return Answers(served.batches(chunk, kept, options), width, chunk.rows)


@contextmanager
def predict_file(
    backend: Backend,
    served: ServedModel,
    upload: Path,
    reading: ReadOptions,
    options: PredictOptions,
    keep: Sequence[str] = (),
) -> Iterator[Answers]:
    limit, texts = backend.settings.max_upload_bytes, _as_text(keep)
    with datasets.turn_to_read(upload), ExitStack() as files:
        features, code_page = served.model.wanted, served.model.encoding
        chunks, notices = files.enter_context(
            read_file(upload, features, reading, limit, code_page)
        )
        kept: Iterator[Mapping[str, Words]] = repeat({})
        if keep:
            # Read apart, since a kept column may be a feature too and must stay as it was written.
            apart = read_file(upload, texts, reading, limit, code_page, features)
            kept = map(_words, files.enter_context(apart)[0])
        width = served.values_per_row(options, len(texts))
        yield Answers(_batches(served, chunks, kept, options), width, notices=notices)


def _batches(
    served: ServedModel,
    chunks: Iterator[Chunk],
    kept: Iterator[Mapping[str, Words]],
    options: PredictOptions,
) -> Iterator[Batch]:
    first_row = 0
    for chunk in chunks:
        yield from served.batches(chunk, next(kept), options, first_row)
        first_row += chunk.rows


def _kept(table: object, names: Sequence[str]) -> dict[str, Words]:
    return _words(RowReader(_as_text(names)).read(table))


def _as_text(names: Sequence[str]) -> list[ColumnSpec]:
    return [ColumnSpec(name, "text") for name in dict.fromkeys(names)]


def _words(chunk: Chunk) -> dict[str, Words]:
    return {name: chunk.words(name) for name in chunk.columns}
