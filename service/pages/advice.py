"""Errors and warnings in the words of the pages' forms."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from flask import Blueprint

from service.remedies import Message, Remedy, Value

routes = Blueprint("advice", __name__)

LABELS = {
    "all_rows": "Keep every row",
    "columns": "Column names",
    "dates": "Date order",
    "decimal": "Decimal mark",
    "header": "First row",
    "initial_theta": "Starting values",
    "l1": "Lasso penalty",
    "l2": "Ridge penalty",
    "na": "Words that mean missing",
    "skip": "Lines to skip",
    "errors": "Standard errors",
}
CHOICES: dict[str, dict[Value, str]] = {
    "dates": {"dmy": "day first", "mdy": "month first", "ymd": "year first"},
    "decimal": {".": "point", ",": "comma"},
    "header": {True: "column names", False: "data"},
}
VERBS = {"set": "set", "consider": "you can set", "raise": "raise", "lower": "lower"}
MAX_CHOICES = 8

# Messages quote users' text, which is never reworded.
QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)|“[^”]*”"""
SENTENCE = re.compile(rf"(?:{QUOTED}|.)+?(?:(?<=\.) (?=[A-Z?/θ“])|$)", re.DOTALL)
FOR_PROGRAMS = re.compile(r"\?\w+=|/v1/|/docs\b|--data-binary|`")
CODE_NAME = re.compile(rf"{QUOTED}|\b(l[12]|learning_rate|initial_theta|class_weight|batch_size)\b")


@routes.app_template_filter()
def advice(message: Message | Mapping[str, Any] | str) -> str:
    """Of an error or a notice, as raised or as stored; of a diagnosis; or of bare words."""
    if isinstance(message, str):
        return _reworded(message, ())
    if isinstance(message, Message):
        return _reworded(message.detail, message.remedies)
    remedies = msgspec.convert(message.get("remedies", ()), list[Remedy])
    return _reworded(message.get("detail") or message["advice"], remedies)


def label(option: str) -> str:
    return LABELS.get(option) or option.replace("_", " ").capitalize()


def choice(option: str, value: Value) -> str:
    if known := CHOICES.get(option, {}).get(value):
        return known
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _reworded(text: str, remedies: Sequence[Remedy]) -> str:
    for remedy in remedies:
        before, found, after = text.rpartition(remedy.phrase)
        if found:
            words = _clause(remedy)
            opens = not before or before.endswith(". ")
            text = before + (words[0].upper() + words[1:] if opens else words) + after
    return _without_api_terms(text)


def _clause(remedy: Remedy) -> str:
    option, action = remedy.option, remedy.action
    control = f"the type of {remedy.column!r}" if remedy.column else f"“{label(option)}”"
    values = [f"“{choice(option, value)}”" for value in remedy.values[:MAX_CHOICES]]
    if action == "mention":
        return control
    if action == "remove":
        return f"clear {control}"
    if not values:
        return f"{VERBS[action]} {control}"
    if option == "na":
        return f"{VERBS[action].replace('set', 'add')} {' and '.join(values)} to {control}"
    return f"{VERBS[action]} {control} to {' or '.join(values)}"


def _without_api_terms(text: str) -> str:
    """For hints that have no option, such as a route, and for messages stored without remedies."""
    first, *others = SENTENCE.findall(text) or [""]
    kept = [each for each in others if not FOR_PROGRAMS.search(re.sub(QUOTED, "", each))]
    text = "".join([first, *kept]).rstrip()
    return CODE_NAME.sub(lambda found: f"“{label(found[1])}”" if found[1] else found[0], text)
