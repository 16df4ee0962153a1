"""A table that is one object of columns or of rows, as pandas writes by default."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from service.errors import InvalidInputError
from service.notices import Notice
from service.table.limits import check_sparse

_WHOLE = re.compile(r"-?[0-9]{1,15}")
_ROW_LABEL = re.compile(r"-?[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}.*")


def keyed_columns(table: Mapping[str, Any]) -> tuple[dict[str, Sequence[Any]], list[Notice]]:
    """From {name: [cells]}, {name: {row: cell}} or {row: {name: cell}}."""
    if all(isinstance(cells, list) for cells in table.values()):
        if len(lengths := set(map(len, table.values()))) > 1:
            detail = f"The columns differ in length, from {min(lengths)} to {max(lengths)} cells."
            raise InvalidInputError("bad_table", detail)
        return dict(table), []
    inner = list(dict.fromkeys(key for cells in table.values() for key in cells))
    check_sparse(*sorted([len(table), len(inner)], reverse=True))
    by_outer = {name: [cells.get(key) for key in inner] for name, cells in table.items()}
    by_inner = {key: [cells.get(key) for cells in table.values()] for key in inner}
    # Rows have numbers or dates for labels, and a column's cells have one type.
    outer_signs = _are_row_labels(inner), _are_uniform(by_outer.values())
    inner_signs = _are_row_labels(table), _are_uniform(by_inner.values())
    if inner_signs > outer_signs:
        return with_index(by_inner, list(table)), []
    detail = (
        "The JSON's outer keys were taken for columns. If they are rows, send a list of objects."
    )
    doubts = [Notice("assumed_header", detail)] if inner_signs == outer_signs else []
    return with_index(by_outer, inner), doubts


def with_index(columns: Mapping[str, Sequence[Any]], labels: list[Any]) -> dict[str, Sequence[Any]]:
    """The rows' labels become a column, unless they only count the rows."""
    if all(_WHOLE.fullmatch(str(label)) and str(int(label)) == str(label) for label in labels):
        labels = list(map(int, labels))
    if labels == list(range(len(labels))):
        return dict(columns)
    return {"unnamed_1" if "index" in columns else "index": labels, **columns}


def _are_row_labels(keys: Iterable[str]) -> bool:
    return all(map(_ROW_LABEL.fullmatch, keys))


def _are_uniform(columns: Iterable[Sequence[Any]]) -> bool:
    return all(len(set(map(type, cells)) - {type(None)}) < 2 for cells in columns)
