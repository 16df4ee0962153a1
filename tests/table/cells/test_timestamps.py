"""Timestamps that are read together have the values that they have alone."""

import random

import numpy as np
import polars as pl
import pytest

from service.table.cells import timestamps
from service.table.cells.dates import ORDERS, read_date
from service.table.cells.distinct import Distinct

DAYS = ["{y}-{a:02}-{b:02}", "{a}/{b}/{y}", "{a:02}.{b:02}.24", "{b}-Feb-{y}", "{a}.{b}.", "{y}{a}"]
SECONDS = ["", "", ":07", ":59.999999", ":60", ":01.5", ":01,5", ":30.1234567", ":7"]
ZONES = ["", "", " PM", "am", "Z", "+01:00", " -0530", " utc", " pm GMT+02", " x", "\n"]


def timestamp(chance):
    fields = {
        "y": chance.randint(1900, 2100),
        "a": chance.randint(0, 14),
        "b": chance.randint(0, 32),
    }
    day = chance.choice(DAYS).format(**fields)
    minute = f"{chance.randint(0, 25)}:{chance.choice([0, 1, 17, 59, 60]):02}"
    return day + chance.choice("T  t") + minute + chance.choice(SECONDS) + chance.choice(ZONES)


@pytest.mark.parametrize("seed", range(3))
def test_each_has_exactly_its_own_value(seed):
    chance = random.Random(seed)
    series = pl.Series([timestamp(chance) for _ in range(5000)])
    assert np.isfinite(timestamps.read_in_parts(series)).any(axis=0).sum() > 300
    distinct = Distinct(series)
    together = np.transpose([distinct.reading(order) for order in ORDERS])
    np.testing.assert_array_equal(together, [*map(read_date, distinct.texts)])
