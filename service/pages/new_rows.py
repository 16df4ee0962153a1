"""The part of a form that gives a model new rows: a file, or else a stored dataset."""

from contextlib import suppress
from typing import Any

from service.api import validation
from service.api.bodies import Upload
from service.api.schemas import requests
from service.errors import (
    BadRequestError,
    InvalidInputError,
    NotFoundError,
    TooLargeError,
    invalid_option,
)
from service.pages.rendering import filled, typed

READING = requests.ReadingQuery()
# What the person can put right in the form.
REFUSALS = (BadRequestError, InvalidInputError, NotFoundError, TooLargeError)


def chosen_dataset(upload: Upload) -> str | None:
    """None means the file."""
    dataset = upload.fields.get("dataset") or None
    if bool(dataset) == bool(upload.filename):
        both = "Both a file and a stored dataset are chosen. Choose only one."
        raise InvalidInputError("no_table", both if dataset else "Choose a table first.")
    return dataset


def reading(upload: Upload) -> dict[str, Any]:
    return validation.load_text(READING, filled(upload.fields, READING.fields))


def threshold(text: str) -> float | None:
    if not (number := typed(text)):
        return None
    with suppress(ValueError):
        if 0 <= float(number) <= 1:
            return float(number)
    raise invalid_option(f"A threshold is a number from 0 to 1, such as 0.3, not “{text[:40]}”.")
