"""A check is quiet on more of the same rows, and catches plain shifts, for every kind of model."""

import numpy as np
import orjson
import pandas as pd
import pytest

from benchmarks.drift import learn
from benchmarks.drift_trials import SHIFTS, count
from service.evaluation.drift.counting import Counter
from service.evaluation.drift.report import Report
from service.evaluation.drift.tables import own_counts, tally_of
from tests.export.documents import KINDS, trained
from tests.fitting import fit, stored


def check(model, table):
    counter = Counter.of(model)
    dataset = stored(table)
    report = Report(counter, tally_of(counter, dataset, own_counts(counter.model, dataset)))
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
    assert sum(count(learn, 34, 8, training, (30, 500, 5000), {}).values()) <= 1


def test_plain_shifts_are_caught_in_500_rows():
    assert set(count(learn, 10, 8, 2000, (), SHIFTS).values()) == {10}


def test_a_running_number_may_move_on_whatever_its_name():
    def month(start):
        random = np.random.default_rng(start)
        x, whole = random.normal(size=400), random.integers(0, 400, 400)
        whole[:2] = 0, 399  # As wide a range as a running number's.
        return pd.DataFrame({"instant": start + np.arange(400), "whole": whole + start, "y": x})

    assert drifted(check(fit(month(0), validation="none"), month(400))) == ["whole"]
    alone = fit(month(0), features=["instant"], validation="none")
    assert drifted(check(alone, month(400))) == ["instant"]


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
