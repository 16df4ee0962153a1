import numpy as np
import pandas as pd
import pytest

from tests.fitting import fit, synthetic, warning


def small_study(seed):
    """Few rows and modest effects, where some l2 often wins by chance."""
    random = np.random.default_rng(seed)
    x = np.c_[random.normal(size=(189, 3)), random.random((189, 6)) < 0.2]
    odds = x @ [0.2, -0.4, 0, 0.9, 1.8, 0.7, 0, 0.5, 0] - 1.4
    return pd.DataFrame(x).add_prefix("x").assign(y=(odds + random.logistic(size=189) > 0) * 1)


@pytest.mark.parametrize("seed", range(8))
def test_a_small_study_is_not_shrunk_by_chance(seed):
    model = fit(small_study(seed % 4), seed=seed)
    assert model.fit.l2 == 0
    assert None not in model.inference.std_errors


@pytest.mark.parametrize("classes", [0, 2])
def test_a_penalty_that_clearly_pays_is_used_and_announced(classes):
    table = synthetic(400, 2, classes)
    noise = pd.DataFrame(np.random.default_rng(3).normal(size=(400, 90 if classes else 220)))
    model = fit(pd.concat([noise.add_prefix("noise"), table], axis=1))
    assert model.fit.l2 > 0
    assert f"{model.fit.l2:g}" in warning(model, "penalised").detail


def test_a_penalty_that_was_asked_for_is_no_news():
    model = fit(small_study(0), l2="auto")
    assert model.fit.l2 > 0
    assert "penalised" not in {notice.code for notice in model.warnings}
