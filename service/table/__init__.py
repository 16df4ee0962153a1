"""Bytes to typed columns."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from service import lazy
from service.notices import Notice
from service.table.cells.names import fold, spell_number
from service.table.chunk import Chunk, ColumnType, Numbers, Words
from service.table.description import ColumnProfile, Description
from service.table.options import ColumnSpec, ReadOptions, Spelling
from service.table.rows import RowReader
from service.table.stored.table import StoredTable

__all__ = [
    "Chunk",
    "ColumnProfile",
    "ColumnSpec",
    "ColumnType",
    "Description",
    "Numbers",
    "ReadOptions",
    "RowReader",
    "Spelling",
    "StoredTable",
    "Words",
    "fold",
    "ingest",
    "read_file",
    "spell_number",
]


# The readers of files are imported at their first use: Polars and Arrow take half a second to
# load, and neither training nor a JSON prediction needs them.


def ingest(upload: Path, destination: Path, options: ReadOptions, max_bytes: int) -> Description:
    """Stores the table in `upload` at `destination`, and describes it."""
    with lazy.importing:
        from service.table import files

    return files.ingest(upload, destination, options, max_bytes)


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
