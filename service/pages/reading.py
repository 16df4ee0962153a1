"""The options for reading a file: as the fields of a form, and as answers to click."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import orjson
from werkzeug.datastructures import MultiDict

from service.api import validation
from service.api.schemas import requests
from service.errors import InvalidInputError
from service.pages.rendering import filled
from service.store.records import Document

READING = requests.ReadingQuery()
# What is said of one table's columns does not hold once one of these has changed.
SHAPING = ("sheet", "header", "skip", "separator", "encoding")
BY_COLUMN = ("columns", "types")
BY_SHEET = ("header", "skip", "all_rows", *BY_COLUMN)
MAX_ANSWERS = 50

QUESTIONS = {
    "dates": "In which order are the dates written?",
    "decimal": "Which mark starts the decimals?",
    "sheet": "Which sheet holds the table?",
    "header": "Does the first row hold the names?",
    "encoding": "In which encoding was the file saved?",
    "separator": "What separates the columns?",
    "columns": "What are the columns called?",
}
ANSWERS: dict[str, dict[object, str]] = {
    "dates": {
        "dmy": "Day first: 31/12/2024",
        "mdy": "Month first: 12/31/2024",
        "ymd": "Year first: 2024/12/31",
    },
    "decimal": {".": "A point: 1,234.5", ",": "A comma: 1.234,5"},
    "header": {True: "The first row holds names", False: "The first row is data"},
    "all_rows": {True: "Keep every row"},
    "encoding": {
        "utf-8": "Read as Unicode (UTF-8)",
        "utf-16": "Read as Unicode (UTF-16)",
        "cp1250": "Read as Central European",
        "cp1251": "Read as Cyrillic",
        "cp1252": "Read as Western European",
        "shift-jis": "Read as Japanese",
        "gb18030": "Read as Chinese",
    },
}
TYPES = {"number": "numbers", "category": "categories", "date": "dates", "text": "text"}


def options_in(fields: MultiDict[str, str]) -> Document:
    """Those in the form's fields, with the answer that was clicked."""
    options = validation.load_text(READING, filled(fields, READING.fields))
    if not fields.get("answer"):
        return options
    option, _, value = fields["answer"].partition("=")
    answer = validation.load_text(READING, MultiDict({option: value}))
    if option == "types":
        answer[option] = options.get(option, {}) | answer[option]
    elif option == "na":
        answer[option] = [*options.get(option, ()), *answer[option]]
    return _without(options, BY_SHEET if option == "sheet" and option in options else ()) | answer


def edited(
    fields: MultiDict[str, str],
    before: Document,
    description: Document,
    all_names: Callable[[Document], Sequence[str]],
) -> Document:
    """The options that a dataset's page asks for. `before` gave it this `description`."""
    options, reading = options_in(fields), description["reading"]
    if "sheet" not in before and options.get("sheet") == reading.get("sheet"):
        options.pop("sheet", None)
    # To ask for what was found anyway changes nothing.
    changed = {
        name
        for name in SHAPING
        if options.get(name) not in (before.get(name), reading.get(name))
        or (name in before and name not in options)
    }
    if "sheet" in changed:
        return _without(options, BY_SHEET)
    if changed:
        options = _without(options, BY_COLUMN)
    names, types = {}, dict(options.get("types", {}))
    for place, column in enumerate(description["columns"]):
        old, kind = column["name"], fields.get(f"type-{place}")
        # A text field drops line breaks, which is no change of name.
        if (new := fields.get(f"name-{place}", "").strip()) and _squeezed(new) != _squeezed(old):
            names[old] = new
        if kind in TYPES:
            types[old] = kind
        elif kind == "found":
            types.pop(old, None)
    if names:
        options["columns"] = _renamed(all_names(before), names)
        if "header" in reading:  # Or the names would be taken for a sign that it has none.
            options.setdefault("header", reading["header"])
    types = {names.get(name, name): kind for name, kind in types.items()}
    return _without(options, ["types"]) | ({"types": types} if types else {})


def fields_of(options: Mapping[str, Any]) -> dict[str, str]:
    return {name: _spelt(value) for name, value in options.items()}


def answers(message: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """For a stored error or warning: each button's label, and its value."""
    for remedy in message.get("remedies", ()):
        option, values, column = remedy["option"], remedy["values"], remedy.get("column")
        if option not in READING.fields or remedy["action"] not in ("set", "consider"):
            continue
        if option == "na" and values:
            words = " and ".join(f"“{word}”" for word in values)
            yield f"Count {words} as blank", f"na={_json(values)}"
        elif option == "types":
            for kind in values:
                yield f"Read “{column}” as {TYPES[kind]}", f"types={_json({column: kind})}"
        elif option != "columns":
            for value in (values or list(ANSWERS.get(option, ())))[:MAX_ANSWERS]:
                plain = f"Read the sheet “{value}”" if option == "sheet" else str(value)
                label = ANSWERS.get(option, {}).get(value, plain)
                yield label, f"{option}={_spelt(value)}"


def sheets_in(messages: Sequence[Mapping[str, Any]]) -> list[str]:
    remedies = (remedy for message in messages for remedy in message.get("remedies", ()))
    return next((list(each["values"]) for each in remedies if each["option"] == "sheet"), [])


def sheets_of(note: Document, description: Document) -> list[str]:
    """A workbook's sheets are told only when none is asked for, so notes hand them on."""
    others = sheets_in(description["warnings"])
    sheets = [description["reading"]["sheet"], *others] if others else note.get("sheets", [])
    return list(dict.fromkeys(sheets))


def _renamed(names: Sequence[str], changes: Mapping[str, str]) -> list[str]:
    result = [changes.get(name, name) for name in names]
    for name in changes.values():
        if result.count(name) > 1:
            raise InvalidInputError("repeated_column", f"Two columns would be named {name!r}.")
    return result


def _without(options: Document, names: Sequence[str]) -> Document:
    return {name: value for name, value in options.items() if name not in names}


def _squeezed(name: str) -> str:
    return name.replace("\r", "").replace("\n", "").strip()


def _spelt(value: Any) -> str:
    """As a person would type it, unless that would be read back as something else."""
    if isinstance(value, str):
        return "tab" if value == "\t" else value
    if isinstance(value, list) and all(item and item.isprintable() for item in value):
        return _json(value) if set("".join(value)) & set(",[") else ",".join(value)
    return _json(value)


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
