import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Literal, TypedDict

import pytest
from msgspec import Meta
from werkzeug.datastructures import MultiDict

from service.api import validation
from service.api.schemas.derived import schema_of
from service.api.schemas.requests import JobRequest
from service.errors import InvalidInputError
from service.model.target import Label
from service.training.options import Name, Options, option


def test_every_option_is_in_the_table_of_the_docs():
    page = (Path(__file__).parents[2] / "docs/api.md").read_text()
    table = page.split("\n## Jobs\n")[1].split("| Option |")[1].split("\n\n")[0]
    first_cells = " ".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(JobRequest().fields)


def test_a_request_takes_every_option_and_describes_it():
    taken = JobRequest().fields
    assert taken.keys() == {field.name for field in fields(Options)} | {"dataset", "name", "like"}
    assert all(field.metadata["description"] for field in taken.values())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"degree": 21}, "Must be greater than or equal to 1 and less than or equal to 20."),
        ({"degree": "2"}, "Not a valid integer."),
        ({"degree": True}, "Not a valid integer."),
        ({"learning_rate": 0}, "Must be greater than 0."),
        ({"intercept": 1}, "Must be true or false."),
        ({"target": ""}, "Length must be between 1 and 1000."),
        ({"solver": "x"}, "Must be one of: auto, gd, sgd."),
        ({"positive": []}, "Must be a string, a number, true or false."),
        ({"l2": {}}, "Must be 'auto' or a number."),
        ({"threshold": "x"}, "Must be 'f1' or a number or an object."),
        ({"threshold": {}}, "Give exactly one of 'recall', 'precision' and 'costs'."),
        ({"validation": 3}, "Must be 'none' or an object."),
    ],
    ids=str,
)
def test_a_bad_value_is_told_what_is_allowed(given, message):
    with pytest.raises(InvalidInputError) as caught:
        validation.load(JobRequest(), {"dataset": "any", **given})
    assert caught.value.detail == f"{next(iter(given))!r}: {message}"


@pytest.mark.parametrize(
    ("given", "task"),
    [
        ({"degree": 2}, "clustering"),
        ({"positive": 1}, "regression"),
        ({"clusters": 2}, "regression"),
    ],
)
def test_an_option_is_refused_in_a_task_that_it_is_not_for(given, task):
    with pytest.raises(InvalidInputError, match=f"{next(iter(given))} does not apply to {task}"):
        Options(**given).check_task(task)


class Sized(TypedDict):
    by: Name


Couple = Annotated[Sequence[str], Meta(min_length=2, max_length=2)]


@dataclass
class Invented:
    size: Annotated[Literal["small", "large"] | Sized | None, option("Words or an object.")] = None
    couples: Annotated[Sequence[Couple] | None, option("Lists in a list.")] = None
    ways: Annotated[Mapping[str, Literal["up", "down"]] | None, option("Words by name.")] = None
    levels: Annotated[Mapping[str, Label] | None, option("Labels by name.")] = None


@pytest.mark.parametrize(
    ("name", "text", "value", "bad"),
    [
        ("size", "large", "large", "huge"),
        ("size", '{"by": "a"}', {"by": "a"}, "{}"),
        ("couples", '[["a", "b"]]', [["a", "b"]], '[["a"]]'),
        ("ways", "a:up,b:down", {"a": "up", "b": "down"}, "a:left"),
        ("levels", '{"a": 1}', {"a": 1}, '{"a": []}'),
    ],
)
def test_an_annotation_is_all_that_a_form_field_needs(name, text, value, bad):
    schema = schema_of(Invented)()
    assert validation.load_text(schema, MultiDict({name: text})) == {name: value}
    with pytest.raises(InvalidInputError, match=name):
        validation.load_text(schema, MultiDict({name: bad}))
