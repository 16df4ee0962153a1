import numpy as np
import pytest
import statsmodels.api as sm

from tests.fitting import exact, features, synthetic

WEIGHTS = np.random.default_rng(0).integers(1, 5, 300)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("scale", [100, 0.37, 1e-6])
def test_the_scale_of_weights_changes_nothing(classes, scale):
    table = synthetic(300, 2, classes)
    plain, scaled = (exact(table.assign(w=w), weights="w") for w in (WEIGHTS, WEIGHTS * scale))
    np.testing.assert_allclose(scaled.theta, plain.theta, rtol=1e-8)
    np.testing.assert_allclose(scaled.inference.std_errors, plain.inference.std_errors, rtol=1e-7)


def test_weighted_classes_get_the_errors_of_a_sandwich():
    table = synthetic(300, 2, 2)
    x = sm.add_constant(features(table)).to_numpy()
    p = sm.GLM(table.y, x, sm.families.Binomial(), var_weights=WEIGHTS).fit(tol=1e-13).mu
    bread = np.linalg.inv(x.T * WEIGHTS * p * (1 - p) @ x)
    slopes = x.T * WEIGHTS * (p - table.y.to_numpy())
    expected = np.sqrt(np.diag(bread @ slopes @ slopes.T @ bread))
    found = exact(table.assign(w=WEIGHTS), weights="w").inference.std_errors
    np.testing.assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_counts_and_weights_combine(classes):
    table = synthetic(300, 2, classes).assign(w=np.linspace(0.5, 2, 300))
    counted = exact(table.assign(n=WEIGHTS), weights="w", counts="n")
    repeated = exact(table.loc[table.index.repeat(WEIGHTS)], weights="w")
    np.testing.assert_allclose(counted.theta, repeated.theta, rtol=1e-8)
    np.testing.assert_allclose(counted.inference.std_errors, repeated.inference.std_errors)
