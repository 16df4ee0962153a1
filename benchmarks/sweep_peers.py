"""What a script does in place of the sweep's cases, with pandas and scikit-learn and no HTTP."""

import io
import json
from functools import cache

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.running import ok


@cache
def pipeline(subject):
    frame = pd.read_csv(io.BytesIO(subject.csv), nrows=10_000)
    columns = ok(subject.theta.get(f"/v1/datasets/{subject.dataset}"))["columns"]
    texts = [(TfidfVectorizer(), each["name"]) for each in columns if each["type"] == "text"]
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        *texts,
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    # Only its speed at predicting matters, so the fit is a loose one.
    last = Ridge() if subject.model["task"] == "regression" else LogisticRegression(tol=1)
    return make_pipeline(encoder, last).fit(frame.drop(columns="y"), frame["y"])


def _answers(subject, frame):
    fitted = pipeline(subject)
    values = getattr(fitted, "predict_proba", fitted.predict)(frame)
    return pd.DataFrame(values).rename(columns=str)


def _from_csv(subject):
    return _answers(subject, pd.read_csv(io.BytesIO(subject.csv)))


def _from_json(subject):
    answers = _answers(subject, pd.DataFrame(json.loads(subject.records)["rows"]))
    return json.dumps(answers.to_numpy().tolist())


PEERS = {
    "predict JSON": _from_json,
    "predict CSV": lambda subject: _from_csv(subject).to_csv(index=False),
    "predict Parquet": lambda subject: _from_csv(subject).to_parquet(),
}
