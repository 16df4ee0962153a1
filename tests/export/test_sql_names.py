"""Names that a database would cut short, or take for one another."""

import hashlib
import random
from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from msgspec import structs

from service.errors import InvalidInputError
from service.export import DIALECTS, to_sql
from tests.export.runtimes import TABLE, connect, load, quoted, run_sql
from tests.export.tables import answer, assert_same
from tests.fitting import exact, fit, synthetic

LONG = "The customer complained about the delivery of the order, and then "
ROW = {"x0": float(synthetic(200, 1).x0.mean())}


@cache
def classifier(classes):
    return fit(synthetic(200, 1, classes), l2=1, validation="none")


def with_classes(labels):
    model = classifier(len(labels))
    return replace(model, target=structs.replace(model.target, classes=labels))


def columns_of_view(model, dialect, postgres_url):
    """Each is asked for by its name, which is where a database confuses them."""
    query = to_sql(model, dialect, TABLE)
    with closing(connect(dialect, postgres_url)) as database:
        load(database, dialect, [ROW], {"x0": "DOUBLE PRECISION"})
        names = [column[0] for column in database.execute(query).description]
        database.execute(f"CREATE VIEW scored AS {query}")
        return {n: database.execute(f"SELECT {quoted(n)} FROM scored").fetchone()[0] for n in names}


def random_labels(seed):
    rng = random.Random(seed)
    stem = "".join(rng.choices('aé語🙂"', k=rng.choice([1, 20, 24, 60])))
    return sorted({stem + "".join(rng.choices("aAéÉ", k=3)) for _ in range(5)})


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "labels",
    [
        [f"{LONG}left", f"{LONG}stayed"],
        ["x" * 50 + "é", "x" * 50 + "語", "x" * 50],
        ["AA", "Aa", "aa", "É", "é"],
        *map(random_labels, range(8)),
    ],
)
def test_each_class_has_a_column_of_its_own(dialect, labels, postgres_url):
    model = with_classes(labels)
    label, *chances = columns_of_view(model, dialect, postgres_url).values()
    expected = answer(model, [ROW])
    assert label == expected.predictions[0]
    np.testing.assert_allclose(chances, expected.probabilities[0], rtol=1e-12)


def test_only_names_that_would_clash_are_changed(postgres_url):
    labels = [f"{LONG}left", f"{LONG}stayed", "y" * 70, "short"]
    digests = [hashlib.sha256(label.encode()).hexdigest()[:8] for label in labels[:2]]
    names = [*(f"{LONG[:42]}_{digest}" for digest in digests), "y" * 51, "short"]
    for dialect, expected in {"postgres": names, "sqlite": labels, "duckdb": labels}.items():
        _, *found = columns_of_view(with_classes(labels), dialect, postgres_url)
        assert found == [f"probability_{name}" for name in expected]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_features_may_have_long_names(dialect, postgres_url):
    first, second = f"{LONG}left", "語" * 30
    model = exact({first: [1, 2, 4, 7], second: [3, 1, 4, 1], "y": [1, 2, 3, 9]})
    rows = [{first: 5.0, second: -2.0}]
    assert_same(model, rows, *run_sql(dialect, postgres_url, model, rows))


@pytest.mark.parametrize(
    ("dialect", "names", "cause"),
    [
        ("postgres", [f"{LONG}left", f"{LONG}stayed"], "cuts names at 63 bytes"),
        ("sqlite", ["t", "T"], "ignores case"),
        ("duckdb", ["t", "T"], "ignores case"),
    ],
)
def test_columns_that_a_database_cannot_tell_apart_are_refused(dialect, names, cause):
    model = exact({names[0]: [1, 2, 4, 7], names[1]: [3, 1, 4, 1], "y": [1, 2, 3, 9]})
    with pytest.raises(InvalidInputError, match=f"{cause}.*{names[1]}.*train again"):
        to_sql(model, dialect, TABLE)
    with pytest.raises(InvalidInputError, match=f"{cause}.*{names[1]}.*out of keep"):
        to_sql(classifier(2), dialect, TABLE, keep=names)


@pytest.mark.parametrize(
    ("dialect", "kept", "cause"),
    [
        ("duckdb", "Prediction", "cannot tell 'prediction'"),
        ("postgres", f"probability_{LONG}", "cannot tell 'probability_The"),
        ("postgres", "", "empty"),
    ],
)
def test_a_kept_column_needs_a_name_of_its_own(dialect, kept, cause):
    with pytest.raises(InvalidInputError, match=cause):
        to_sql(with_classes([f"{LONG}left", "no"]), dialect, TABLE, keep=[kept])
