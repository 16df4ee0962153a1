import pytest

from service.errors import InvalidInputError
from service.training.options import Options
from service.training.roles import check
from tests.fitting import exact, stored, synthetic

TABLE = synthetic(30, 12).assign(
    label=["a", "b"] * 15, kind=list("abc") * 10, one=1, signed=range(-1, 29)
)


@pytest.fixture(scope="module")
def description():
    return stored(TABLE).description


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": None}, "Give a target"),
        ({"target": "price"}, "'price'"),
        ({"features": ["x0", "y"]}, "cannot also be"),
        ({"exclude": ["nope"]}, "'nope'"),
        ({"types": {"nope": "category"}}, "'nope'"),
        ({"features": ["x0"], "exclude": ["x0"]}, "No column is left"),
        ({"target": "label", "task": "regression"}, "numeric target"),
        ({"target": "one", "task": "classification"}, "one value"),
        ({"target": "label", "positive": "c"}, "positive is 'c'"),
        ({"target": "kind", "threshold": 0.4}, "threshold"),
        ({"threshold": 0.4}, "threshold"),
        ({"class_weight": "balanced"}, "class_weight"),
        ({"weights": "signed"}, "0 or more"),
        ({"degree": 9}, "degree of 9"),
        ({"features": ["x0"], "initial_theta": [0, 0, 0]}, "needs 2 numbers"),
        ({"solver": "auto", "learning_rate": 0.1}, "learning_rate"),
        ({"solver": "gd", "l1": 1}, "l1"),
        ({"solver": "sgd", "l2": "auto"}, "l2 'auto'"),
        ({"validation": {"folds": 31}}, "31 folds"),
        ({"types": {"kind": "number"}}, "not a finite number"),
        ({"batch_size": 8}, "batch_size"),
        ({"l2": "auto", "validation": "none"}, "validation"),
        ({"validation": {"folds": 3, "holdout": 0.2}}, "not both"),
        ({"validation": {"order": "kind"}}, "numbers or dates"),
    ],
    ids=str,
)
def test_what_is_knowably_wrong_is_refused_before_any_row_is_read(description, options, words):
    with pytest.raises(InvalidInputError, match=words):
        check(Options(**{"target": "y", **options}), description)


def test_a_number_with_two_values_is_a_class_unless_the_task_says_otherwise():
    table = {"x": range(6), "y": [0, 0, 5, 0, 5, 5]}
    assert (exact(table).task, exact(table, task="regression").task) == (
        "classification",
        "regression",
    )


def test_dropping_every_row_says_why():
    with pytest.raises(InvalidInputError, match="missing is 'drop'"):
        exact({"a": [1, None, 3], "b": [None, 2, None], "y": [1, 2, 3]}, missing="drop")
