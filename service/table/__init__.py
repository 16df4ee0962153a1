"""Bytes to typed columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from service import lazy
from service.notices import Notice
from service.table.cells.names import fold, spell_number
from service.table.chunk import Chunk, ColumnType, Numbers, Words
from service.table.description import ColumnProfile, Description
from service.table.options import ColumnSpec, ReadOptions, Spelling
from service.table.rows import RowReader
from service.table.stored.joined import JoinedTable
from service.table.stored.table import StoredTable

__all__ = [
    "Chunk",
    "ColumnProfile",
    "ColumnSpec",
    "ColumnType",
    "Description",
    "JoinedTable",
    "Numbers",
    "ReadOptions",
    "RowReader",
    "Spelling",
    "StoredTable",
    "Words",
    "fold",
    "ingest",
    "join",
    "read_file",
    "spell_number",
]


# The readers of files are imported at their first use: Polars and Arrow take half a second to
# load, and neither training nor a JSON prediction needs them.


def ingest(
    upload: Path,
    destination: Path,
    options: ReadOptions,
    max_bytes: int,
    usual: Sequence[ColumnSpec] = (),
) -> Description:
    """Stores the table in `upload` at `destination`, and describes it.

    A column that is among the `usual` ones keeps its type, and its spelling where that is in doubt.
    """
    with lazy.importing:
        from service.table import files

    return files.ingest(upload, destination, options, max_bytes, usual)


def join(
    datasets: Mapping[str, tuple[StoredTable, Description]], check: Callable[[], None]
) -> tuple[JoinedTable, Description]:
    """The rows of them all. The keys are for messages, and `check` raises to stop the work."""
    with lazy.importing:
        from service.table import joining

    return joining.join(datasets, check)


def read_file(
    upload: Path,
    wanted: Sequence[ColumnSpec],
    options: ReadOptions,
    max_bytes: int,
    code_page: str | None = None,
    features: Sequence[ColumnSpec] = (),
) -> AbstractContextManager[tuple[Iterator[Chunk], Sequence[Notice]]]:
    """The chunks of a file to predict for, and notices. All of it is checked beforehand.

    `code_page` is for text that is not Unicode. Where `wanted` are not the model's own columns,
    `features` are, so that both readings have the same rows.
    """
    with lazy.importing:
        from service.table import files

    return files.read_file(upload, wanted, options, max_bytes, code_page, features)
