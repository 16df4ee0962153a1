"""Values as text for people. Names and cells are other people's, and may hold anything."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any


def printable(text: str) -> str:
    """With control characters spelled out, so that none reaches a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def spelled(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    if isinstance(value, int):
        return f"{value:,}"
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Numbers are set to the right."""
    columns = []
    for name, *values in zip(header, *rows, strict=True):
        cells = [spelled(value) for value in (name, *values)]
        widest = max(map(_width, cells))
        pads = [" " * (widest - _width(cell)) for cell in cells]
        is_numeric = any(type(value) in (int, float) for value in values)
        parts = zip(pads, cells, strict=True) if is_numeric else zip(cells, pads, strict=True)
        columns.append(["".join(pair) for pair in parts])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def figures(measured: Mapping[str, Any]) -> tuple[list[str], list[list[object]]]:
    """A header and rows: each measurement's plain numbers, after its name."""
    parts = {name: part for name, part in measured.items() if part}
    numbers = (key for part in parts.values() for key in part if type(part[key]) in (int, float))
    keys = sorted(dict.fromkeys(numbers), key=lambda key: key != "rows")
    return ["", *keys], [[name, *map(part.get, keys)] for name, part in parts.items()]


def label(model: Mapping[str, Any]) -> str:
    """The ref by which people know a model."""
    return f"{model['name']}@{model['version']}" if model["name"] else str(model["id"])


def headline(model: Mapping[str, Any]) -> str:
    of = f" of {model['target']}" if model["target"] else ""
    cut = "" if model["threshold"] is None else f", threshold {spelled(model['threshold'])}"
    return printable(f"{label(model)}: {model['task']}{of} on {model['rows']:,} rows{cut}")


def _width(text: str) -> int:
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)
