"""The names of a file's columns, as a prediction for its rows would find them."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from service.table.cells.names import fold
from service.table.formats import open_source
from service.table.formats.format import TableFile
from service.table.options import ColumnSpec, ReadOptions


def names_in(
    upload: Path,
    features: Sequence[ColumnSpec],
    options: ReadOptions,
    max_bytes: int,
    code_page: str | None,
) -> list[str]:
    needed = {fold(column.name): column for column in features}
    with TemporaryDirectory(dir=upload.parent) as scratch:
        file = TableFile(upload, Path(scratch), options, max_bytes, frozenset(needed), needed)
        source = open_source(file := replace(file, code_page=code_page))
        if source.reading["format"] == "json":  # Its reader passes over what is not expected.
            source = open_source(replace(file, expected=frozenset()))
        with closing(source.batches()) as batches:
            return next((list(batch.columns) for batch in batches), [])
