"""Trains and predicts in this process, through the real reader, for tests of the core."""

import tempfile
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from service.descent.history import History
from service.evaluation.scoring import Labelled
from service.model import PredictOptions, predict
from service.model.document import from_document, parse, to_document
from service.table import ReadOptions, RowReader, StoredTable, ingest
from service.training.options import Options
from service.training.train import train

SCRATCH = tempfile.TemporaryDirectory()


def stored(table, write=pd.DataFrame.to_csv):
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    write(pd.DataFrame(table), folder / "upload", index=False)
    description = ingest(folder / "upload", folder / "table", ReadOptions(), 2**32)
    return Labelled(StoredTable(folder / "table"), description)


def fit(table, history=None, given=None, **options):
    """The model as it is after being stored. `given` has `train`'s own keyword arguments."""
    dataset = table if isinstance(table, Labelled) else stored(table)
    options = Options(**{"target": "y", **options})
    model = train(*dataset, options, history or History(), **(given or {}))
    loaded = from_document(parse(as_json(model)))
    assert orjson.loads(orjson.dumps(model.describe())) == loaded.describe() | {
        "warnings": exported(model)["warnings"]
    }, "a figure is not finite, or does not survive storage"
    assert exported(loaded) == exported(model), "a field is missing from the model's definition"
    return loaded


def as_json(model):
    return orjson.dumps(to_document(model), option=orjson.OPT_SERIALIZE_NUMPY)


def exported(model):
    return orjson.loads(as_json(model))


def exact(table, **options):
    return fit(table, **{"l2": 0, "validation": "none", **options})


def ask(model, rows, **options):
    if isinstance(rows, pd.DataFrame):
        rows = orjson.loads(rows.to_json(orient="records", double_precision=15, date_format="iso"))
    return predict(model, RowReader(model.wanted).read(rows), PredictOptions(**options))


def warned(model, code):
    return {name for warning in model.warnings if warning.code == code for name in warning.columns}


def warning(model, code):
    return next((warning for warning in model.warnings if warning.code == code), None)


def synthetic(rows, width, classes=0, seed=0):
    """Correlated columns of unlike scales and offsets, and a noisy target `y`."""
    random = np.random.default_rng(seed)
    latent = random.standard_normal((rows, width)) + 0.7 * random.standard_normal((rows, 1))
    values = latent * 10 ** random.uniform(-2, 3, width) + random.uniform(-20, 100, width)
    table = pd.DataFrame(values.round(6), columns=[f"x{j}" for j in range(width)])
    scores = latent @ random.standard_normal((width, max(classes, 1))) / np.sqrt(width)
    if classes:
        labels = np.arange(2) if classes == 2 else np.array(list("abcdefghij"))
        return table.assign(y=labels[(scores + random.gumbel(size=scores.shape)).argmax(axis=1)])
    return table.assign(y=(scores[:, 0] + random.standard_normal(rows)).round(6))


def features(table):
    return table.drop(columns="y")


def standardised(table):
    return (features(table) - features(table).mean()) / features(table).std()


TOPICS = {
    "farm": "barley cattle drought harvest orchard plough silo tractor",
    "money": "bank bond credit dividend inflation market profit shares",
    "sport": "coach goal keeper league match penalty referee stadium",
}


def articles(rows, seed=0):
    """Short texts on three topics, `y`, padded with stop words and words of no topic."""
    random, topics = np.random.default_rng(seed), np.resize(list(TOPICS), rows)
    padding = ["the", "of", "and", "in"] * 20 + [f"word{number}" for number in range(200)]
    words = [[*random.choice(TOPICS[t].split(), 5), *random.choice(padding, 9)] for t in topics]
    return pd.DataFrame({"story": [" ".join(random.permutation(w)) for w in words], "y": topics})
