"""What a dataset's description says about its file and its columns, in plain words."""

from collections.abc import Iterator
from itertools import islice

import msgspec
from flask import Blueprint

from service.notices import Notice
from service.pages.advice import choice
from service.pages.wording import figure
from service.store.records import Document
from service.table import spell_number

routes = Blueprint("findings", __name__)

FORMATS = {"csv": "CSV", "json": "JSON", "parquet": "Parquet", "xlsx": "Excel", "ods": "ODS"}
SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "spaces"}
MAX_LEVELS, MAX_LEVEL_CHARACTERS = 4, 30


@routes.app_template_filter()
def findings(description: Document) -> dict[str, str]:
    reading = description["reading"]
    found = {name: choice(name, value) for name, value in reading.items()}
    found["format"] = FORMATS.get(reading.get("format"), reading.get("format", "unknown"))
    if packing := reading.get("compression"):
        found["format"] += f", in {packing}"
    if "separator" in reading:
        found["separator"] = SEPARATORS.get(reading["separator"], reading["separator"])
    for option, kind in (("decimal", "number"), ("dates", "date")):
        ways = {c["spelling"].get(option) for c in description["columns"] if c["type"] == kind}
        if words := sorted(choice(option, way) for way in ways if way):
            found[option] = " and ".join(words)
    return found


@routes.app_template_filter()
def options_taken(reading: Document) -> list[str]:
    """Those that a file of this kind can be read with."""
    grid = ["header", "skip", "all_rows", "columns"] if "header" in reading else []
    own = [name for name in ("sheet", "separator", "encoding") if name in reading]
    return ["dates", "decimal", "na", "types", *grid, *own]


@routes.app_template_filter()
def oddities(column: Document, description: Document) -> Iterator[str]:
    if column.get("identifier"):
        yield "identifier: left out unless you tick it"
    if column["missing"] == description["rows"]:
        yield "all blank"
    elif column["missing"] > description["rows"] / 2:
        yield "mostly blank"
    if column["distinct"] == 1:
        yield "one value only"
    if any(column["name"] in notice["columns"] for notice in description["warnings"]):
        yield "see the note above"


@routes.app_template_filter()
def span(column: Document) -> str:
    """A column's range, or its commonest levels."""
    if levels := column.get("levels"):
        shown = (
            f"{level[:MAX_LEVEL_CHARACTERS]} ({count:,})"
            for level, count in islice(levels.items(), MAX_LEVELS)
        )
        return ", ".join(shown) + (", …" if column["distinct"] > MAX_LEVELS else "")
    if "min" not in column:
        return ""
    return " to ".join(dict.fromkeys(_end(column[end]) for end in ("min", "max")))


@routes.app_template_filter()
def as_read(value: object) -> str:
    """Not rounded, since it is there to be held against the file."""
    return spell_number(value) if isinstance(value, float) else str(value)


@routes.app_template_filter()
def cause(notice: Document) -> str:
    return msgspec.convert(notice, Notice).cause


def _end(value: float | str) -> str:
    return text if len(text := as_read(value)) <= 8 or isinstance(value, str) else figure(value)
