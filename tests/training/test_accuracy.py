"""The optimum to the last digits, against exact arithmetic, however the table is written."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from service.descent.history import History
from service.evaluation.summary import summary
from tests.fitting import ask, exact, features, fit, standardised, synthetic, warned, warning


def rational_least_squares(columns, y):
    """θ and its standard errors, by Gauss-Jordan elimination on fractions."""
    x, y = np.array(columns, dtype=object), np.array([Fraction(v) for v in y], dtype=object)
    size = len(x)
    rows = np.c_[x @ x.T, np.eye(size, dtype=int).astype(object), x @ y]
    for pivot in range(size):
        rows[pivot] /= Fraction(rows[pivot, pivot])
        for row in set(range(size)) - {pivot}:
            rows[row] -= rows[row, pivot] * rows[pivot]
    theta = rows[:, -1]
    variance = ((y - theta @ x) ** 2).sum() / (len(y) - size)
    return theta.astype(float), np.sqrt((rows[:, size:-1].diagonal() * variance).astype(float))


def polynomial_cases():
    random = np.random.default_rng(4)
    x = random.uniform(-9, -3, 80).round(6)
    yield x, (np.sin(x) + random.normal(0, 0.01, 80)).round(5), 10
    x = np.arange(25.0)
    plain = np.polyval(np.ones(6), x)
    yield x, plain + 1e5 * np.convolve(random.integers(-9, 9, 19), [1, -6, 15, -20, 15, -6, 1]), 5
    x = random.uniform(1e5, 3e6, 40).round()
    yield x, (7e-7 * x - 3e-15 * x**2 + random.normal(0, 2e-4, 40)).round(5), 2


@pytest.mark.parametrize(("x", "y", "degree"), list(polynomial_cases()))
def test_hard_polynomials_have_twelve_digits_and_their_errors_ten(x, y, degree):
    powers = [[Fraction(v) ** k for v in x] for k in range(degree + 1)]
    theta, errors = rational_least_squares(powers, y)
    model = exact({"x": x, "y": y}, degree=degree)
    assert model.theta == pytest.approx(theta, rel=1e-12, abs=0)
    assert model.inference.std_errors == pytest.approx(errors, rel=1e-10, abs=0)


def test_longleys_nearly_collinear_columns():
    table = sm.datasets.longley.load_pandas().data.rename(columns={"TOTEMP": "y"})
    columns = [[Fraction(v) for v in c] for _, c in sm.add_constant(features(table)).items()]
    theta, errors = rational_least_squares(columns, table.y)
    model = exact(table)
    assert model.theta == pytest.approx(theta, rel=1e-13, abs=0)
    assert model.inference.std_errors == pytest.approx(errors, rel=1e-10, abs=0)


def test_a_nearly_perfect_fit_has_its_true_cost():
    table = synthetic(200, 3)
    table["y"] = 1e3 + features(table).sum(axis=1) + 1e-6 * table.y
    residuals = sm.OLS(table.y, sm.add_constant(features(table))).fit(method="qr").resid
    assert exact(table).fit.cost == pytest.approx((residuals**2).mean() / 2, rel=1e-4)


def answers(model, table):
    found = ask(model, table)
    return found.predictions if found.probabilities is None else found.probabilities


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("options", [{"l2": 0}, {"l2": 2}, {"l1": 3}, {}], ids=str)
def test_units_offsets_and_order_change_nothing(options, classes, seed):
    random = np.random.default_rng(seed)
    table = synthetic(90, 4, classes, seed)
    table["x0"] = random.integers(0, 10**6, 90)
    table["x3"] = 2 * table.x1 - table.x2 if seed % 2 else table.x3
    changed = table.assign(x0=table.x0 + 1_700_000_000_000, x1=table.x1 * 2.0**40, x2=table.x2 / 64)
    shuffled = changed.iloc[random.permutation(90), random.permutation(5)]
    expected = answers(fit(table, **options), table)
    np.testing.assert_allclose(answers(fit(shuffled, **options), changed), expected, atol=1e-7)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_columns_at_the_ends_of_a_doubles_range(scale):
    model = exact({"x": np.array([1, 2, 3, 5]) * scale, "y": [3, 5, 7, 11]})
    assert model.theta == pytest.approx([1, 2 / scale], rel=1e-12)


def test_a_target_with_a_vast_offset():
    table = synthetic(300, 2)
    table["y"] = (table.y * 1000).round()
    model = exact(table.assign(y=table.y + 1.7e12))
    assert model.fit.converged
    assert model.theta[1:] == pytest.approx(exact(table).theta[1:], rel=1e-9)


def awkward(kind):
    table = synthetic(60_000, 4, 2)
    if kind == "sorted":
        return table.sort_values("x1")
    if kind == "rare label last":
        return pd.concat([table[table.y == 0], table[table.y == 1][:25]])
    if kind == "one far value":
        return table.assign(x0=np.r_[table.x0[:-1], 1e9])
    return table.assign(late=np.r_[np.zeros(59_970), np.arange(30)])


@pytest.mark.parametrize("kind", ["sorted", "rare label last", "one far value", "late variation"])
def test_awkward_files_converge_like_any_other(kind):
    table, history = awkward(kind), History()
    model = exact(table, history=history)
    x = sm.add_constant(features(table)).to_numpy()
    chances = ask(model, table).probabilities[:, 1]
    scale = np.abs(x).max(axis=0)
    hessian = (x / scale).T * (chances * (1 - chances)) @ (x / scale)
    gradient = (chances - table.y.to_numpy()) @ (x / scale)
    assert model.fit.converged
    assert gradient @ np.linalg.solve(hessian, gradient) / len(x) < 1e-17
    assert np.diff(history.costs()["cost"]).max() < 1e-13


@pytest.mark.parametrize("start", [[1e4, 0, 0], [-50, 900, 3]])
def test_a_start_that_saturates_every_row_is_not_mistaken_for_the_optimum(start):
    table = synthetic(100, 2, 2)
    assert exact(table, initial_theta=start).theta == pytest.approx(exact(table).theta)


@pytest.mark.parametrize("classes", [0, 2])
def test_no_intercept(classes):
    table = synthetic(200, 3, classes)
    peer = (sm.Logit if classes else sm.OLS)(table.y, features(table)).fit()
    model = exact(table, intercept=False)
    assert model.terms == ["x0", "x1", "x2"]
    assert model.theta == pytest.approx(peer.params.to_numpy(), rel=1e-8)


def test_with_no_intercept_a_column_of_ones_is_one():
    model = exact({"one": [1] * 4, "x": [1, 2, 3, 4], "y": [3, 5, 7, 9]}, intercept=False)
    assert (model.theta.tolist(), model.warnings) == (pytest.approx([1, 2]), [])


@pytest.mark.parametrize("options", [{}, {"l2": 1}, {"degree": 2}, {"degree": 2, "l2": 1}], ids=str)
def test_a_constant_column_is_named_and_has_no_say(options):
    model = exact(synthetic(30, 1).assign(k=0.1), **options)
    first, second = ask(model, [{"x0": 1, "k": 0.1}, {"x0": 1, "k": 50}]).predictions
    assert first == pytest.approx(second, rel=1e-12)
    assert (warned(model, "constant"), warned(model, "collinear")) == ({"k"}, set())


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_collinear_columns_are_named_and_predictions_stay_right(classes):
    table = synthetic(200, 3, classes)
    doubled = table.assign(total=table.x0 + table.x2)
    model, plain = exact(doubled), exact(table)
    assert warned(model, "collinear") == {"x0", "x2", "total"}
    np.testing.assert_allclose(answers(model, doubled), answers(plain, table), atol=1e-8)
    errors = {term["term"]: term["std_error"] for term in summary(model)["terms"]}
    assert errors["total"] is errors["x0"] is None
    assert errors["x1"] == pytest.approx(summary(plain)["terms"][-2]["std_error"])


@pytest.mark.parametrize("width", [40, 1600])
def test_more_terms_than_rows(width):
    table = synthetic(20, width)
    model = exact(table)
    assert model.fit.converged
    assert warning(model, "more_terms_than_rows")
    assert ask(model, table).predictions == pytest.approx(table.y.to_numpy(), abs=1e-6)


def separated(kind):
    table = synthetic(300, 3, 2)
    score = (table.x0 - table.x0.mean()) / table.x0.std() - (
        table.x2 - table.x2.mean()
    ) / table.x2.std()
    if kind == "one column":
        return table.assign(y=(table.x1 > table.x1.median()) * 1), {"x1"}
    if kind == "two together":
        return table.assign(y=(score > 0) * 1), {"x0", "x2"}
    if kind == "a flag":
        return table.assign(flag=(table.y * (table.index < 20))), {"flag"}
    if kind == "a difference of flags":
        first = table.index % 2
        return table.assign(a=first + table.y * (table.index < 20) * (1 - first), b=first), {
            "a",
            "b",
        }
    return table.assign(c=np.where(table.y * (table.index < 20), "a", ["b", "c"] * 150)), {"c"}


@pytest.mark.parametrize("kind", ["a flag", "a difference of flags", "a level"])
def test_a_few_separated_rows_leave_the_other_terms_unpenalised(kind):
    table, columns = separated(kind)
    for model in (fit(table), fit(table, validation="none"), exact(table)):
        assert warned(model, "separation") == columns
        assert (model.fit.l2, model.fit.converged) == (0, True)
        assert None not in model.inference.std_errors[1:4]


@pytest.mark.parametrize("kind", ["one column", "two together"])
def test_complete_separation_is_named_and_never_called_converged(kind):
    table, columns = separated(kind)
    default, unpenalised = fit(table, validation="none"), exact(table)
    assert warned(default, "separation") == warned(unpenalised, "separation") == columns
    assert (default.fit.l2, default.fit.converged) == (1, True)
    assert not unpenalised.fit.converged
    assert unpenalised.fit.cost < default.fit.cost
    assert fit(table).fit.l2 > 0


def test_classes_that_barely_overlap_are_not_separated():
    x = np.linspace(-50, 50, 400)
    y = (x > 0) * 1
    y[199], y[200] = 1, 0
    model = fit({"x": x, "y": y}, validation="none")
    assert (model.fit.l2, model.fit.converged, model.warnings) == (0, True, [])


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_columns_that_differ_only_in_their_eighth_digit_are_told_apart(classes):
    table = synthetic(400, 1, classes)
    start = np.random.default_rng(1).integers(1.6e12, 1.7e12, 400)
    duration = (1000 * standardised(table).x0).round()
    plain = fit({"start": start, "duration": duration, "y": table.y}, l2=0)
    model = fit({"start": start, "end": start + duration, "y": table.y}, l2=0)
    assert (model.fit.converged, model.warnings) == (True, [])
    assert model.fit.cost == pytest.approx(plain.fit.cost, rel=1e-7)
    held_out = [found.diagnosis["cost"]["validation"] for found in (model, plain)]
    assert held_out[0] == pytest.approx(held_out[1], rel=0.05)


@pytest.mark.parametrize("sentinel", [1e6, 1e9, 1e11, 1e12])
def test_one_vast_value_on_the_right_side_changes_nothing(sentinel):
    x = np.random.default_rng(0).standard_normal(1000)
    y = (2 * x + np.random.default_rng(1).logistic(size=1000) > 0) * 1
    model = exact({"x": [*x, sentinel], "y": [*y, 1]})
    assert (model.fit.converged, [each.code for each in model.warnings]) == (True, ["outlier"])
    assert model.theta[1] == pytest.approx(exact({"x": x, "y": y}).theta[1], rel=1e-4)


def test_separation_is_found_among_values_of_every_size():
    model = exact({"x": [4e4, 39, 2e-3, 2e-5, 1e6], "y": [0, 0, 0, 1, 0]})
    assert (model.fit.converged, warned(model, "separation")) == (False, {"x"})
