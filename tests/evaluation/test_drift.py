"""A check is quiet on more of the same rows, and catches plain shifts, for every kind of model."""

import numpy as np
import orjson
import pandas as pd
import pytest

from benchmarks import drift as trials
from service.evaluation.drift.counting import Counter
from service.evaluation.drift.report import Report
from service.evaluation.drift.tables import tally_of
from tests.export.documents import KINDS, trained
from tests.fitting import fit, stored


def check(model, table):
    counter = Counter.of(model)
    report = Report(counter, tally_of(counter, stored(table)))
    return orjson.loads(orjson.dumps(report.to_json()))


def drifted(report):
    return [column["column"] for column in report["columns"] if column["drifted"]]


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_is_at_home_with_its_own_rows_and_sees_a_change_of_units(kind):
    model, table = trained(kind)
    assert not check(model, table)["drifted"]
    name = next(column.name for column in model.wanted if column.type == "number")
    assert drifted(check(model, table.assign(**{name: table[name] * 1000 + 1e5}))) == [name]


@pytest.mark.parametrize("training", [40, 2000])
def test_false_alarms_are_rare(training):
    random = np.random.default_rng(training)
    counter = trials.trained(random, training, 8)
    assert sum(trials.false_alarms(random, counter, rows, 34) for rows in (30, 500, 5000)) <= 1


def test_plain_shifts_are_caught_in_500_rows():
    random = np.random.default_rng(0)
    counter = trials.trained(random, 2000, 8)
    assert {trials.catches(random, counter, shift, 10) for shift in trials.SHIFTS} == {10}


def test_ids_and_dates_may_move_on_and_effects_are_the_scores():
    def month(start):
        random, ids = np.random.default_rng(start), start + np.arange(400)
        x, days = random.normal(size=400), (ids + 19_000).astype("datetime64[D]").astype(str)
        return pd.DataFrame(
            {"id": ids, "code": [f"c{i}" for i in ids], "day": days, "x": x, "y": 3 * x}
        )

    model = fit(month(0), features=["id", "code", "day", "x"], validation="none", l2=1e-6)
    later = month(400)
    assert not check(model, later)["drifted"]
    report = check(model, later.assign(x=later.x + 2))
    assert drifted(report) == ["x"]
    assert report["columns"][0]["effect"] == pytest.approx(6, rel=0.15)
