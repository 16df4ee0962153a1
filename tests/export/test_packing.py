import numpy as np
import orjson
import pytest

from service.errors import InvalidInputError
from service.export import packing, read_document
from tests.export.documents import KINDS, changed, exported, trained


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("option", [0, orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS])
def test_the_tables_of_a_document_go_straight_into_arrays(kind, option):
    document = exported(trained(kind)[0])
    parsed = packing.split(orjson.dumps(document, option=option)).parse()
    assert {type(parsed[name]) for name in ("theta", "coefficients")} == {np.ndarray}
    assert exported(read_document(parsed)) == document


def test_text_that_looks_like_a_table_stays_text():
    document = {"a": '"theta": [1]', 'x"theta': [2], "theta": [[1], [2, 3]]}
    assert packing.split(orjson.dumps(document)).parse() == document


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        (["theta", 1, 2], 1e308, r"'theta\[1\]\[2\]' must be a number"),
        (["theta", 1], [1.0], "'theta' must be 3 lists"),
        (["theta"], [1.0], "'theta' must be 3 lists"),
        (["theta"], [[]], "'theta' must not be empty"),
    ],
)
def test_a_fault_in_a_table_is_named(path, value, complaint):
    text = orjson.dumps(changed(exported(trained("three")[0]), path, value))
    with pytest.raises(InvalidInputError, match=complaint):
        read_document(packing.split(text).parse())
