"""What a dataset's profile can tell of a job's size and shape before any row is read."""

import math
from collections.abc import Sequence

import numpy as np

from service.blocks import Floats
from service.errors import InvalidInputError, invalid_option, misused
from service.features.terms.numbers import MAX_PRODUCTS
from service.features.terms.powers import count_products
from service.remedies import Remedy, mention
from service.table import ColumnProfile
from service.training.options import Options

# Counts of distinct values are exact at least this far.
EXACT_DISTINCT = 1000
# In units of the data's own spread. Up to here, a start's squares and their sums stay finite.
MAX_START = 1e50
# Beyond this a step in the log-odds is lost to rounding, which would pass for convergence.
MAX_START_LOG_ODDS = 1e15


def check_degree(degree: int, features: Sequence[ColumnProfile]) -> None:
    numbers = sum(column.type == "number" for column in features)
    if degree > 1 and not numbers:
        raise misused("degree", "multiplies numeric features, and there are none.")
    if degree > 1 and (terms := count_products(numbers, degree)) > MAX_PRODUCTS:
        detail = f"A degree of {degree} on {numbers} numeric features makes {terms:,} terms"
        fix = Remedy("Lower the degree", "degree", action="lower")
        remedy = f"the limit is {MAX_PRODUCTS:,}. {fix}, or choose fewer features."
        raise InvalidInputError("too_many_terms", f"{detail}; {remedy}", [fix])


def check_start(options: Options, features: Sequence[ColumnProfile], classes: int) -> None:
    """Only whole numeric columns have a number of terms that is known in advance."""
    theta = options.initial_theta
    if theta is None or any(column.type != "number" or column.missing for column in features):
        return
    terms = count_products(len(features), options.degree)
    if options.task == "clustering":
        check_initial_theta(theta, options.clusters or len(theta), terms)
    else:
        check_initial_theta(theta, classes if classes > 2 else None, terms + options.intercept)


def check_initial_theta(theta: Sequence[object], lists: int | None, terms: int) -> None:
    """`lists` is None for a θ that is one flat list."""
    rows = [theta] if lists is None else list(theta)
    if len(rows) != (lists or 1) or not all(_is_vector(row, terms) for row in rows):
        shape = f"{terms} numbers" if lists is None else f"{lists} lists of {terms} numbers"
        raise invalid_option(
            f"initial_theta needs {shape}: one for each term, in the order of terms.",
            mention("initial_theta", "{}"),
        )


def check_start_in_reach(scaled: Floats, log_odds: bool = False) -> None:
    if not (np.abs(scaled) <= (MAX_START_LOG_ODDS if log_odds else MAX_START)).all():
        detail = "initial_theta is too large for this data to compute with."
        raise InvalidInputError(
            "overflow",
            f"{detail} Give a smaller one, or leave it out.",
            [mention("initial_theta", "{}")],
        )


def check_clusters(asked: int | None, features: Sequence[ColumnProfile], rows: int) -> None:
    kinds = math.prod(float(column.distinct + bool(column.missing)) for column in features)
    check_distinct_rows(asked, min(rows, int(kinds)) if kinds < EXACT_DISTINCT else rows)


def check_distinct_rows(asked: int | None, distinct: int) -> None:
    if distinct < (asked or 2):
        need = f"{asked} clusters need as many" if asked else "Clustering needs at least 2"
        fix = Remedy("Ask for fewer", "clusters", action="lower")
        detail = f"{need} distinct rows, but there are {distinct}. {fix}, or add features."
        raise InvalidInputError("too_many_clusters", detail, [fix] if asked else [])


def check_folds(options: Options, rows: int) -> None:
    if (folds := options.split.get("folds", 0)) > rows:
        raise invalid_option(f"Validation asks for {folds} folds, but there are {rows} rows.")


def _is_vector(row: object, length: int) -> bool:
    if not isinstance(row, Sequence):
        return False
    return len(row) == length and all(isinstance(entry, int | float) for entry in row)
