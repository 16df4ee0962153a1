"""Errors and warnings in the words of the pages' forms."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from flask import Blueprint

from service.pages.train_form.fields import BY_COLUMN, FIELDS
from service.remedies import Message, Remedy, Value

routes = Blueprint("advice", __name__)

LABELS = {
    **{name: field.label for name, field in FIELDS.items() if "." not in name},
    **BY_COLUMN,
    "all_rows": "Keep every row",
    "columns": "Column names",
    "dates": "Date order",
    "decimal": "Decimal mark",
    "header": "First row",
    "initial_theta": "Starting values",
    "na": "Words that mean missing",
    "skip": "Lines to skip",
}
CHOICES: dict[str, Mapping[Any, str]] = {
    **{name: field.choices for name, field in FIELDS.items()},
    "dates": {"dmy": "day first", "mdy": "month first", "ymd": "year first"},
    "decimal": {".": "point", ",": "comma"},
    "header": {True: "column names", False: "data"},
    "separator": {"\t": "tab"},
}
TICKS = {"features": "tick one in the training form", "exclude": "untick it in the training form"}
VERBS = {"set": "set", "consider": "you can set", "raise": "raise", "lower": "lower"}
MAX_CHOICES = 8
# Words of the API that a message may use in passing.
PLAIN = {
    **{name: f"“{LABELS[name]}”" for name in LABELS if re.search(r"[_\d]", name)},
    "An l1": "A lasso penalty",
    "An l2": "A ridge penalty",
    "l1's": "the lasso's",
    "log_loss": "log loss",
    "rmse": "RMSE",
    "clearly worse (metrics.forward)": "clearly worse",
    "the figures in metrics.forward": "the figures for the latest rows",
    "send null": "leave it empty",
    "Send it as a JSON number": "Write it with no thousands mark, or add a 0 to its decimals",
    "Name one in features": TICKS["features"],
    "The body is one line": "The file is one line",
    "with those columns in exclude": "without those columns",
    "again: a job with `like` takes its options": "again",
}

# Messages quote users' text, which is never reworded.
QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)|“[^”]*”"""
SENTENCE = re.compile(rf"(?:{QUOTED}|.)+?(?:(?<=\.) (?=[A-Z?/θ“])|$)", re.DOTALL)
FOR_PROGRAMS = re.compile(
    r"\?\w+=|/v1/|/docs\b|--data-binary|`|\bnull\b|orient=|POST |in the query"
)


@routes.app_template_filter()
def advice(message: Message | Mapping[str, Any] | str) -> str:
    """Of an error or a notice, as raised or as stored; of a diagnosis; or of bare words."""
    if isinstance(message, str):
        return message and _reworded(message, ())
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
    clauses = PLAIN | {each.phrase: _place(each) + _clause(each) for each in remedies}
    phrases = "|".join(map(re.escape, sorted(clauses, key=len, reverse=True)))

    def reword(found: re.Match[str]) -> str:
        words = clauses.get(found[0], found[0])
        opens = not found.start() or text.endswith(". ", 0, found.start())
        return words[:1].upper() + words[1:] if opens else words

    first, *others = SENTENCE.findall(re.sub(rf"(?<!\w)(?:{phrases})(?!\w)|{QUOTED}", reword, text))
    # What is left is a hint with no option, such as a route, or was stored without remedies.
    kept = [each for each in others if not FOR_PROGRAMS.search(re.sub(QUOTED, "", each))]
    return "".join([first, *kept]).rstrip()


def _place(remedy: Remedy) -> str:
    """A model's page has no fields for reading a file."""
    return "upload the file again and " if remedy.phrase.lower().startswith("upload") else ""


def _clause(remedy: Remedy) -> str:
    option, action = remedy.option, remedy.action
    control = f"the type of {remedy.column!r}" if remedy.column else f"“{label(option)}”"
    values = [_shown(option, value) for value in remedy.values[:MAX_CHOICES]]
    if action == "mention":
        # A schema's complaint quotes the path of a part, such as 'validation.folds'.
        part = FIELDS.get(remedy.phrase.strip("'"))
        return f"“{part.label}”" if part else control
    if option in TICKS:
        return TICKS[option]
    if action == "remove":
        return f"clear {control}"
    if not values:
        return f"{VERBS[action]} {control}"
    if option == "na":
        return f"{VERBS[action].replace('set', 'add')} {' and '.join(values)} to {control}"
    return f"{VERBS[action]} {control} to {' or '.join(values)}"


def _shown(option: str, value: Value) -> str:
    words = choice(option, value)
    return words if type(value) in (int, float) else f"“{words}”"
