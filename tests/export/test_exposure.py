"""Exports multiply by the exposure as the service does."""

import numpy as np
import pytest
from pytest import approx

from tests.claims import JOBS, claims
from tests.export.documents import trained
from tests.export.tables import answer
from tests.fitting import exact


@pytest.mark.parametrize("family", JOBS)
def test_a_family_exports_with_its_exposure_and_without_its_trials(agrees, family):
    model, table = trained(family)
    assert ("years" in [column.name for column in model.wanted]) == (family != "binomial")
    agrees(model, table[:20].to_dict("records"))


@pytest.mark.parametrize("features", [["age"], ["age", "years"]])
def test_no_exposure_predicts_zero_and_a_bad_one_no_number(run, features):
    model = exact(claims("poisson"), features=features, **JOBS["poisson"])
    rows = [{"age": 1.0, "years": years} for years in (2.5, 1e-300, 0.0, -1.0, None)]
    rows += [{"age": -1e4, "years": 1e-300}]
    found = np.array(run(model, rows)[0], float)
    assert found[:3] == approx(answer(model, rows[:3]).predictions, rel=1e-12, abs=0)
    assert np.isnan(found[3:5]).all()
    assert 0 <= found[5] < 1e-300
