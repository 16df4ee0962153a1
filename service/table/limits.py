"""What bounds the time and memory that a file can take. docs/files.md states each of them."""

from service.errors import InvalidInputError, TooLargeError

MAX_COLUMNS = 10_000
MAX_NAME_CHARACTERS = 1_000
MAX_CELL_CHARACTERS = 2**20
MAX_ROW_CHARACTERS = 2**24
MAX_SPARSE_CELLS = 2**25
MAX_WORKBOOK_MEMORY_BYTES = 2**31
MAX_WORKBOOK_SECONDS = 300


def batch_rows(width: int) -> int:
    """Rows to handle at once: about 8 MB of numbers, yet enough to repay the work per column."""
    return min(max(2**20 // max(width, 1), 256), 2**16)


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        detail = f"The table has {width:,} columns, and the limit is {MAX_COLUMNS:,}."
        raise TooLargeError("too_many_columns", detail)


def check_sparse(rows: int, width: int) -> None:
    """Objects with different keys can stand for a table far larger than themselves."""
    check_width(width)
    if rows * width > MAX_SPARSE_CELLS:
        detail = f"{rows:,} objects have {width:,} different keys. Give every row the same ones."
        raise TooLargeError("too_many_columns", detail)


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        detail = f"Once decompressed, the file is larger than the limit of {max_bytes:,} bytes."
        raise TooLargeError("too_large", detail)


def no_rows() -> InvalidInputError:
    return InvalidInputError("no_rows", "The table has no rows.")


def too_long(what: str, limit: int) -> TooLargeError:
    return TooLargeError("too_long", f"{what} is longer than the limit of {limit:,} characters.")
