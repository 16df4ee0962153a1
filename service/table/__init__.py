"""Bytes to typed columns."""

from service.table.chunk import Chunk, ColumnType, Numbers, Words
from service.table.description import ColumnProfile, Description
from service.table.names import fold, spell_number
from service.table.options import ReadOptions, Spelling, Wanted
from service.table.rows import RowReader
from service.table.stored import StoredTable

__all__ = [
    "Chunk",
    "ColumnProfile",
    "ColumnType",
    "Description",
    "Numbers",
    "ReadOptions",
    "RowReader",
    "Spelling",
    "StoredTable",
    "Wanted",
    "Words",
    "fold",
    "spell_number",
]
