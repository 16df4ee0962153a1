"""Where the rows stand in a JSON file: in a list, in an envelope's "rows", or one to a line."""

from collections.abc import Iterator

from service.errors import InvalidInputError
from service.table.formats.format import TableFile
from service.table.formats.json.scanner import Rows, Scanner
from service.table.rows import SHAPES


def find_rows(scanner: Scanner, file: TableFile) -> tuple[Iterator[Rows], object]:
    """Batches of rows, and the names of the columns if the rows are lists."""
    names = list(file.options.columns) if file.options.columns else None
    if scanner.next_mark() == "[":
        return scanner.elements(), names
    with file.text.open() as stream:
        is_envelope, envelope_names = _look_ahead(Scanner(stream), names)
    return (_envelope_rows(scanner), envelope_names) if is_envelope else (scanner.values(), names)


def _look_ahead(scanner: Scanner, names: object) -> tuple[bool, object]:
    """Whether the first object holds the table, and its "columns", which may follow the rows."""
    is_envelope = False
    for key in scanner.members():
        if key == "rows" and scanner.next_mark() == "[":
            is_envelope = True
            if names is not None or any(isinstance(rows[0], dict) for rows in scanner.elements()):
                break
        elif key == "columns" and names is None:
            names = scanner.value()
        else:
            scanner.value()
    return is_envelope, names


def _envelope_rows(scanner: Scanner) -> Iterator[Rows]:
    for key in scanner.members():
        if key == "rows":
            yield from scanner.elements()
        elif key == "columns":
            scanner.value()
        else:
            detail = f"The key {key!r} is no part of a table, which is {SHAPES}."
            raise InvalidInputError("bad_table", f"{detail} A file's options go in the query.")
