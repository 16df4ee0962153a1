"""The service's options as flags. The service checks their values."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from theta.errors import Document


def value(text: str) -> Any:
    """A number, an object or a flag where the text is JSON, and else a word."""
    with suppress(ValueError):
        return json.loads(text)
    return text


def names(text: str) -> list[Any]:
    return found if isinstance(found := value(text), list) else text.split(",") if text else []


def pairs(text: str) -> list[Any]:
    return [item.split(":") if isinstance(item, str) else item for item in names(text)]


def mapping(text: str) -> list[Any]:
    if isinstance(found := value(text), dict):
        return list(found.items())
    return [item.rpartition(":")[::2] for item in text.split(",")]


METAVARS = {names: "A,B", pairs: "A:B", mapping: "COLUMN:VALUE", value: "VALUE"}
Flags = dict[str, tuple[Any, str]]
READING: Flags = {
    "columns": (names, "Names for the file's columns."),
    "header": (bool, "Whether the first row holds names."),
    "skip": (int, "Lines above the table."),
    "all_rows": (bool, "Keep totals and notes as rows."),
    "sheet": (str, "The sheet of a workbook."),
    "separator": (str, "One character, or tab."),
    "encoding": (str, "A text encoding."),
    "decimal": (str, "The decimal mark."),
    "dates": (str, "dmy, mdy or ymd."),
    "na": (names, "More words for a missing cell."),
    "types": (mapping, "number, category, date or text."),
}
JOB: Flags = {
    "target": (str, "The column to predict."),
    "name": (str, "Make this name's next version."),
    "like": (str, "Take this model's options."),
    "task": (str, "regression, classification or clustering."),
    "family": (str, "The kind of target, such as poisson."),
    "power": (float, "Tweedie's power."),
    "exposure": (str, "A column that multiplies the expected value."),
    "trials": (str, "The column that successes are counted out of."),
    "features": (names, "The columns to use."),
    "exclude": (names, "Columns to leave out."),
    "reference": (mapping, "The level that others are compared with."),
    "missing": (str, "impute or drop."),
    "degree": (int, "Products of features up to this degree."),
    "shape": (str, "linear or auto."),
    "curves": (names, "Columns that get a curve."),
    "pairs": (pairs, "Columns that act together."),
    "monotone": (mapping, "up or down."),
    "intercept": (bool, "Fit an intercept."),
    "standardize": (bool, "Descend on scaled terms."),
    "solver": (str, "auto, gd or sgd."),
    "learning_rate": (float, "The length of a step."),
    "iterations": (int, "The most steps."),
    "tolerance": (float, "What counts as converged."),
    "batch_size": (int, "The rows in a step of sgd."),
    "initial_theta": (value, "The start, as a JSON list."),
    "l1": (value, "A lasso penalty, or auto."),
    "l2": (value, "A ridge penalty, or auto."),
    "positive": (str, "The label whose probability is modelled."),
    "threshold": (value, 'A probability, f1, or an aim: {"recall": 0.8}.'),
    "weights": (str, "A column of row weights."),
    "counts": (str, "A column of how many rows each stands for."),
    "class_weight": (str, "balanced."),
    "validation": (value, 'none, or JSON such as {"folds": 5}.'),
    "errors": (value, 'classical, robust or {"cluster": "firm"}.'),
    "clusters": (int, "The number of clusters."),
    "seed": (int, "Seeds every random choice."),
}
THRESHOLD: Flags = {"threshold": (float, "Predict the positive class from here up.")}
LEVEL: Flags = {"level": (float, "The confidence level.")}
WEIGHTS: Flags = {name: JOB[name] for name in ("weights", "counts")}
PREDICTION: Flags = THRESHOLD | {
    "keep": (names, "Columns to carry through."),
    "explain": (bool, "Add each column's contribution."),
    "interval": (float, "Add intervals at this level."),
    "strict": (bool, "Refuse rows unlike those of training."),
}


def flags(table: Flags) -> Callable[[Any], Any]:
    def add(command: Any) -> Any:
        for name, (kind, about) in reversed(table.items()):
            command = _option(name, kind, about)(command)
        return command

    return add


def _option(name: str, kind: Any, about: str) -> Callable[[Any], Any]:
    word = name.replace("_", "-")
    if kind is bool:
        return click.option(f"--{word}/--no-{word}", default=None, help=about)
    if kind in (names, pairs, mapping):

        def join(_: object, __: object, texts: tuple[str, ...]) -> object:
            items = [item for text in texts for item in kind(text)]
            return None if not texts else dict(items) if kind is mapping else items

        return click.option(
            f"--{word}", multiple=True, callback=join, metavar=METAVARS[kind], help=about
        )
    return click.option(f"--{word}", type=kind, metavar=METAVARS.get(kind), help=about)


def given(options: Document) -> Document:
    return {name: each for name, each in options.items() if each is not None}
