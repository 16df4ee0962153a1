"""The documents of a model of each kind, and seeded damage to them."""

import copy
from contextlib import suppress
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from service.errors import InvalidInputError
from service.model.document import parse
from service.model.importing import read_document
from tests.claims import JOBS, claims
from tests.fitting import articles, as_json, fit, synthetic

ODD = [None, True, 0, 1, -1, 2, 20, 2**63, 0.5, -0.5, 1e-320, 1e305, -1e305, 1.7e308, "", "x", "\0"]
ODD += ["$\\frac$", "month", "text", "date", "number", "category", [], [[]], [1.0], ["x"], {}]
GONE = object()
RELEASES = Path(__file__).parents[1] / "releases"
RELEASED = {f"{f.parts[-3]} {f.stem}": f for f in sorted(RELEASES.glob("*/documents/*.json"))}


@cache
def mixed():
    table = synthetic(240, 2).assign(
        c=np.resize(["a", "b", "c", None], 240),
        day=pd.date_range("2023-01-01", periods=240).strftime("%Y-%m-%d"),
        story=articles(240).story.str[:40],
    )
    table.loc[:9, "x0"] = None
    return table


@cache
def trained(kind):
    """A model and its table."""
    if kind in JOBS:
        return fit(table := claims(kind), **JOBS[kind]), table
    table, options = mixed(), {"validation": {"folds": 2}, "l2": 0}
    table = table if kind in ("text", "topics") else table.drop(columns="story")
    if kind in ("two", "three"):
        table = table.assign(y=np.resize(["p", "q", "r"] if kind == "three" else [0, 1, 1], 240))
    if kind in ("clusters", "topics"):
        return fit(table, target=None, task="clustering"), table
    if kind == "shaped":
        return fit(table, curves=["x0"], pairs=[["x1", "c"]], validation={"folds": 2}), table
    options |= {"l2": 1, "types": {"story": "text"}} if kind == "text" else {"degree": 2}
    return fit(table, **options), table


KINDS = ["line", "two", "three", "clusters", "text", "topics", "shaped", *JOBS]


def changed(document, path, value):
    *parents, last = path
    holder = reduce(getitem, parents, document)
    if value is GONE:
        del holder[last]
    else:
        holder[last] = value(holder[last]) if callable(value) else copy.deepcopy(value)
    return document


def paths(node, path=()):
    """Every field, every term, and the first two items of every other list."""
    count = None if path[-1:] in [("terms",), ("axes",)] else 2
    keys = (
        node if isinstance(node, dict) else range(len(node[:count])) if type(node) is list else ()
    )
    for key in keys:
        yield (*path, key)
        yield from paths(node[key], (*path, key))


def imported(document):
    return read_document(parse(orjson.dumps(document)))


def survivors(kind, chance, trials):
    """The documents that import with one field changed, and their models."""
    original = RELEASED[kind].read_bytes() if kind in RELEASED else as_json(trained(kind)[0])
    places = list(paths(orjson.loads(original)))
    for _ in range(trials):
        path, value = chance.choice(places), chance.choice([*ODD, GONE, GONE, GONE])
        document = changed(orjson.loads(original), path, value)
        with suppress(InvalidInputError):
            yield document, imported(document)
