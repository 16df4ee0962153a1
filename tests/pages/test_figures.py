import random

import pytest

from service.errors import InvalidInputError
from service.pages.numbers import typed
from service.pages.wording import cell, figure, interval, short, within


@pytest.mark.parametrize(
    ("text", "spelt"),
    {
        "0,01": "0.01",
        "0,001": "0.001",
        "1,000": "1000",
        "5 ": "5",
        "−2,5": "-2.5",
        "1,234,567": "1234567",
        "1.234,5": "1234.5",
        "1,234.5": "1234.5",
        "12\N{NO-BREAK SPACE}345": "12345",
        "1.250": "1.250",
        "1,5e-3": "1.5e-3",
        " auto": "auto",
        "1,2,3": "1,2,3",
    }.items(),
)
def test_a_number_is_read_as_it_was_meant(text, spelt):
    assert typed(text) == spelt


def test_a_comma_that_could_be_either_is_refused_unless_the_number_is_whole():
    with pytest.raises(InvalidInputError, match=r"1234 or 1\.234"):
        typed("1,234")
    assert typed("1,234", whole=True) == typed("1.234", whole=True) == "1234"


def test_figures_are_rounded_but_keep_their_whole_part():
    assert [short(0.4361784413132834), cell(0.4361784413132834)] == ["0.4362", "0.4361784"]
    assert [short(123456.7), cell(20240131123456.0)] == ["123457", "20240131123456"]
    assert [figure(99.97), figure(1234.5678, 6)] == ["100", "1,234.57"]


def test_an_interval_has_the_digits_that_tell_its_ends_apart():
    ends = (51.4981, 51.5019)
    assert (within(51.5, ends), interval(ends)) == ("51.5000", "51.4981 to 51.5019")
    assert [interval((2.0, 2.0)), interval((None, 3.0))] == ["2.000 to 2.000", "– to 3.000"]
    rng = random.Random(0)
    for _ in range(2000):
        middle = rng.uniform(-1, 1) * 10 ** rng.randint(-8, 14)
        half = abs(middle) * 10 ** rng.uniform(-11, 1)
        ends = (middle - half, middle + half)
        shown = interval(ends).replace("−", "-").replace(",", "").split(" to ")
        assert [float(end) for end in shown] == pytest.approx(ends, abs=half / 5, rel=0)
