"""Every field of a model's document, with its type, range and size."""

import sys
from typing import Any, get_args

import numpy as np

from service.evaluation.summary import LIKELIHOOD_FIELDS
from service.export.checks import (
    Check,
    array,
    list_of,
    number,
    numbers,
    one_of,
    or_null,
    record,
    series,
    some_of,
    text,
    whole,
)
from service.families.multinomial import MAX_CLASSES
from service.features.terms.category import CYCLES, MAX_LEVELS, MAX_POOLED
from service.features.terms.text import LONGEST_WORD, MAX_WORDS
from service.model.clusters import MAX_TRAITS
from service.model.clusters import MAX_WORDS as MAX_CLUSTER_WORDS
from service.model.model import FORMAT
from service.table import ColumnType
from service.table.cells.dates import ORDERS
from service.table.cells.numerals import MARKS
from service.table.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS, MAX_NAME_CHARACTERS
from service.training.options import SolverName
from service.training.standard_errors import MAX_COVARIANCE_TERMS
from service.training.training_set import MAX_THETA

MAX_DEGREE = 20
MAX_WIDTH = MAX_THETA + 4 * MAX_COLUMNS
MAX_POINTS = 1000

ANY, AMOUNT, FLAG = number(), number(0), one_of(True, False)
# A sum of shares may round to just outside its range.
SHARE = number(-1e-9, 1 + 1e-9)
# Storage turns a figure that overflowed into null.
FIGURE = or_null(number(-sys.float_info.max, sys.float_info.max))
SILHOUETTE = or_null(number(-1 - 1e-9, 1 + 1e-9))
# A repeated name gets a suffix.
NAME = text(MAX_NAME_CHARACTERS + 20)
CELL = PROSE = text(MAX_CELL_CHARACTERS)
NAMES, WORD = list_of(NAME, MAX_COLUMNS), text(LONGEST_WORD)


def _label(value: Any, path: str) -> Any:
    check = CELL if isinstance(value, str) else FLAG if isinstance(value, bool) else ANY
    return check(value, path)


def _vector_or_rows(value: Any, path: str) -> Any:
    vector = numbers(MAX_WIDTH, least=1)
    if isinstance(value, np.ndarray):
        return array(value, path)
    nested = isinstance(value, list) and value and isinstance(value[0], list)
    return (list_of(vector, MAX_CLASSES) if nested else vector)(value, path)


COLUMN = record(
    name=NAME,
    type=one_of(*get_args(ColumnType)),
    spelling=record(
        decimal=one_of(*MARKS, None),
        dates=one_of(*ORDERS, None),
        boolean=FLAG,
        na=list_of(text(MAX_CELL_CHARACTERS, least=0), 1000),
    ),
)
QUANTITY = record(
    column=NAME,
    mean=ANY,
    sd=AMOUNT,
    low=ANY,
    high=ANY,
    missing_share=SHARE,
    centre=ANY,
    scale=number(2.0**-1000, 2.0**1016),
)
FACTOR = record(
    column=NAME,
    cycle=one_of(*CYCLES, None),
    levels=list_of(CELL, MAX_LEVELS),
    pooled=list_of(CELL, MAX_POOLED),
    has_missing=FLAG,
    shares=numbers(MAX_LEVELS + 2, SHARE, least=1),
)
VOCABULARY = record(
    columns=NAMES,
    words=list_of(WORD, MAX_WORDS),
    idf=numbers(MAX_WORDS, number(1, 100)),
    means=numbers(MAX_WORDS, SHARE),
)
PLAN = record(
    columns=list_of(COLUMN, MAX_COLUMNS, least=1),
    quantities=list_of(QUANTITY, MAX_COLUMNS),
    factors=list_of(FACTOR, len(CYCLES) * MAX_COLUMNS),
    degree=whole(1, MAX_DEGREE),
    intercept=FLAG,
    vocabularies=list_of(VOCABULARY, MAX_COLUMNS),
    every_level=FLAG,
)
TARGET = record(
    column=COLUMN, classes=list_of(_label, MAX_CLASSES), guess=numbers(MAX_CLASSES, least=1)
)
FIT = record(
    solver=one_of(*get_args(SolverName), "k-means"),
    learning_rate=or_null(AMOUNT),
    iterations=whole(),
    converged=FLAG,
    cost=ANY,
    l2=AMOUNT,
    l1=AMOUNT,
    standardize=FLAG,
    rows=whole(1),
)
NOTICE = record(
    code=text(100),
    detail=PROSE,
    columns=list_of(text(MAX_CELL_CHARACTERS, least=0), MAX_COLUMNS),
    rows=list_of(whole(), MAX_THETA),
)
FIGURES = ("r2", "adjusted_r2", "residual_sd", "f_statistic", "pseudo_r2", *LIKELIHOOD_FIELDS)
INFERENCE = record(
    std_errors=list_of(or_null(AMOUNT), MAX_THETA),
    reason=or_null(text(300)),
    degrees_of_freedom=or_null(number(1e-9)),
    figures=some_of(dict.fromkeys(FIGURES, FIGURE)),
)
SCATTER = record(
    sd=AMOUNT,
    degrees_of_freedom=number(1),
    floor=SHARE,
    root=or_null(list_of(numbers(MAX_WIDTH), MAX_COVARIANCE_TERMS)),
)
BY_THRESHOLD = record(
    **dict.fromkeys(("threshold", "precision", "recall", "f1", "accuracy"), SHARE),
    false_positives=ANY,
    false_negatives=ANY,
)
CURVES = record(
    measured_on=one_of("train", "validation"),
    thresholds=list_of(BY_THRESHOLD, MAX_POINTS, least=1),
    roc=series(MAX_POINTS, false_positive_rate=SHARE, true_positive_rate=SHARE),
    calibration=series(MAX_POINTS, predicted=ANY, observed=SHARE, rows=AMOUNT),
)
DIAGNOSIS = record(
    verdict=one_of("underfit", "overfit", "good"),
    advice=text(1000),
    cost=record(train=ANY, validation=ANY, baseline=ANY),
    learning_curve=series(MAX_POINTS, rows=whole(1), train=ANY, validation=ANY),
)
CLUSTER = record(
    cluster=whole(0, MAX_CLASSES),
    size=AMOUNT,
    share=SHARE,
    traits=list_of(record(term=PROSE, mean=ANY, overall=ANY), MAX_TRAITS),
    words=list_of(WORD, MAX_CLUSTER_WORDS),
)
CLUSTERS = record(
    metric=numbers(MAX_WIDTH, AMOUNT),
    descriptions=list_of(CLUSTER, MAX_CLASSES, least=2),
    evidence=list_of(record(clusters=whole(2), cost=ANY, silhouette=SILHOUETTE), MAX_CLASSES),
)
METHOD = some_of(
    {"folds": whole(2), "holdout": SHARE, "group": NAME, "order": NAME, "dataset": NAME}
)


def _metrics(**figures: Check) -> Check:
    fields = {**figures, "rows": whole(), "baseline": record(**figures)}
    return record(train=record(**fields), validation=or_null(record(**fields, method=METHOD)))


def _document(metrics: Check, **parts: Check) -> Check:
    """The parts that a task does not have are null."""
    absent = ("target", "threshold", "scatter", "curves", "diagnosis", "clusters")
    return record(
        format=one_of(FORMAT),
        plan=PLAN,
        coefficients=_vector_or_rows,
        theta=_vector_or_rows,
        fit=FIT,
        metrics=metrics,
        warnings=list_of(NOTICE, 10 * MAX_COLUMNS),
        inference=INFERENCE,
        **dict.fromkeys(absent, one_of(None)) | parts,
    )


_LABELLED = {"target": TARGET, "diagnosis": or_null(DIAGNOSIS)}
_VERDICTS = _metrics(
    log_loss=ANY,
    auc=or_null(SHARE),
    **dict.fromkeys(("accuracy", "precision", "recall", "f1"), SHARE),
    confusion_matrix=list_of(list_of(ANY, MAX_CLASSES), MAX_CLASSES),
)
_ERRORS = _metrics(r2=FIGURE, rmse=AMOUNT, mae=AMOUNT)
_DISTANCES = record(mean_squared_distance=ANY, silhouette=SILHOUETTE)

REGRESSION = _document(_ERRORS, **_LABELLED, scatter=or_null(SCATTER))
TWO_CLASSES = _document(_VERDICTS, **_LABELLED, threshold=number(0, 1), curves=CURVES)
MORE_CLASSES = _document(_VERDICTS, **_LABELLED)
CLUSTERING = _document(record(train=_DISTANCES, validation=one_of(None)), clusters=CLUSTERS)
