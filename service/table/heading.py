"""The names of a file's columns, with the empty ones that a dataset leaves out."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from service.table.formats import open_source
from service.table.formats.format import TableFile
from service.table.options import ReadOptions


def column_names(upload: Path, options: ReadOptions, max_bytes: int) -> list[str]:
    with TemporaryDirectory(dir=upload.parent) as scratch:
        source = open_source(TableFile(upload, Path(scratch), options, max_bytes))
        with closing(source.batches()) as batches:
            return list(next(batches).columns)
