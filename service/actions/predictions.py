"""Predictions. Every way in, whatever its protocol, ends at `ServedModel.predict`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

from service.actions import datasets, turns
from service.actions.backend import Backend
from service.actions.resolving import serve
from service.actions.serving import Batch, ServedModel, spelled
from service.actions.watching import FileWatch
from service.evaluation.drift.tables import chunks_of
from service.evaluation.scoring import Labelled
from service.model import PredictOptions
from service.notices import Notice
from service.table import Chunk, ColumnSpec, ReadOptions, RowReader, Words, read_file

__all__ = [
    "Answers",
    "Batch",
    "ServedModel",
    "kept_cells",
    "predict_dataset",
    "predict_file",
    "predict_rows",
    "serve",
    "stored_rows",
]

CELL_BYTES = 8


@dataclass(frozen=True)
class Answers:
    """Batches in the table's order. None is computed until it is taken, so sizing comes first."""

    batches: Iterator[Batch]
    values_per_row: int
    # None for a file, whose rows are counted as they come.
    rows: int | None = None
    # About a file as a whole. Complete once the last batch has been taken.
    notices: Sequence[Notice] = ()


def kept_cells(table: object, keep: Sequence[str]) -> dict[str, list[str | None]]:
    """For a `Batch` of all the rows of parsed JSON."""
    return {name: spelled(words) for name, words in _kept(table, keep).items()}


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
        width, told = served.values_per_row(options, len(texts)), [*notices]
        yield Answers(_batches(served, chunks, kept, options, told), width, notices=told)


@contextmanager
def predict_dataset(
    backend: Backend,
    served: ServedModel,
    dataset_id: str,
    options: PredictOptions,
    keep: Sequence[str] = (),
) -> Iterator[Answers]:
    with stored_rows(backend, dataset_id, served) as dataset:
        dataset.description.check_readable(served.model.wanted)
        chunks, texts = chunks_of(dataset, served.model.wanted), _as_text(keep)
        kept: Iterator[Mapping[str, Words]] = map(_words, chunks_of(dataset, texts))
        width, told = served.values_per_row(options, len(texts)), list[Notice]()
        batches = _batches(served, chunks, kept if keep else repeat({}), options, told)
        yield Answers(batches, width, dataset.description.rows, told)


@contextmanager
def stored_rows(backend: Backend, dataset_id: str, *served: ServedModel) -> Iterator[Labelled]:
    """A stored dataset, during its turn."""
    dataset = datasets.load(backend, dataset_id)
    columns = sum(len(each.model.wanted) for each in served)
    try:
        with turns.turn(CELL_BYTES * dataset.description.rows * columns):
            yield dataset
    except FileNotFoundError:
        datasets.get(backend, dataset_id)  # Not found, if it was deleted just now.
        raise


def _batches(
    served: ServedModel,
    chunks: Iterator[Chunk],
    kept: Iterator[Mapping[str, Words]],
    options: PredictOptions,
    notices: list[Notice],
) -> Iterator[Batch]:
    """After the last, a warning of drift joins the `notices`."""
    first_row, watch = 0, FileWatch(served.watch) if served.watch else None
    for chunk in chunks:
        yield from served.batches(
            chunk, next(kept), options, first_row, watch.see if watch else None
        )
        first_row += chunk.rows
    if watch and (notice := watch.notice()):
        notices.insert(0, notice)


def _kept(table: object, names: Sequence[str]) -> dict[str, Words]:
    return _words(RowReader(_as_text(names)).read(table))


def _as_text(names: Sequence[str]) -> list[ColumnSpec]:
    return [ColumnSpec(name, "text") for name in dict.fromkeys(names)]


def _words(chunk: Chunk) -> dict[str, Words]:
    return {name: chunk.words(name) for name in chunk.columns}
