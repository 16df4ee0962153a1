import pytest

from tests.fitting import exact, warned


@pytest.mark.parametrize(
    ("values", "options", "is_hinted"),
    [
        ([0, 1, 2], {}, True),
        ([1, 2, 3, 4, 5], {}, True),
        ([0, 1, 2], {"task": "regression"}, False),
        ([0, 1], {}, False),
        ([0, 1, 50], {}, False),
        (list(range(20)), {}, False),
    ],
)
def test_a_target_of_a_few_codes_gets_a_hint(values, options, is_hinted):
    model = exact({"x": range(6 * len(values)), "y": values * 6}, **options)
    assert bool(warned(model, "class_codes")) == is_hinted
