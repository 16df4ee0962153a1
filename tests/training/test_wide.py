"""Many terms: the quick ways around a Hessian reach the θ that it would."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import expit

from service.blocks import Block, Design, Source
from service.descent.basis import Basis
from service.descent.history import History
from service.descent.mean_loss import Extent, MeanLoss
from service.descent.penalty import Penalty
from service.errors import InvalidInputError
from service.families.binomial import Binomial
from service.families.gaussian import Gaussian
from service.training.problem import Problem
from tests.fitting import fit, standardised, synthetic, warning


@pytest.mark.parametrize("rows", [90, 900], ids=["on the rows", "on the terms"])
@pytest.mark.parametrize("l2", [1e-4, 1, 1e4])
def test_the_ridge_path_solves_the_normal_equations(rows, l2):
    random, width = np.random.default_rng(rows), 250
    x = np.vstack([np.ones(rows), random.uniform(-0.5, 1, (width - 1, rows))])
    y, weights = 50 + random.normal(size=rows), random.uniform(0.2, 3, rows)
    whole = Block(Design(x), y, weights)
    sources = [Source.of([whole.take(np.arange(at, rows, 3))]) for at in range(3)]
    parts = [Problem(each, Extent.of(each), Gaussian(), central_score=50) for each in sources]
    path = Problem.union(parts).ridge_path(Basis.plain(width), Penalty(l2=1))

    ridge = np.sqrt(l2) * np.eye(width)[1:]
    stacked = np.vstack([(x * np.sqrt(weights)).T, ridge])
    expected = np.linalg.lstsq(stacked, np.append(y * np.sqrt(weights), np.zeros(width - 1)))[0]
    assert_allclose(path(l2, 1e-12), expected, atol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_newtons_method_on_the_rows_finds_the_optimum_from_any_earlier_fit(seed):
    random, rows, width = np.random.default_rng(seed), 60, 250
    x = np.vstack([np.ones(rows), random.uniform(-0.5, 1, (width - 1, rows))])
    y, weights = (random.random(rows) < 0.3) * 1.0, random.uniform(0.2, 3, rows)
    whole = Block(Design(x), y, weights, offsets=random.normal(size=rows))
    sources = [Source.of([whole.take(np.arange(at, rows, 3))]) for at in range(3)]
    parts = [Problem(each, Extent.of(each), Binomial()) for each in sources]
    path = Problem.union(parts).ridge_path(Basis.plain(width), Penalty(l2=1))
    for l2 in random.permutation([1e-3, 0.1, 10, 1e4, 1e9]):
        theta = path(l2, 1e-12)
        slopes = x @ (weights * (expit(whole.scores(theta)) - y))
        assert_allclose(slopes, -l2 * np.append(0, theta[1:]), atol=1e-6)
    assert path(1e-12, 1e-4) is None


@pytest.mark.parametrize("family", [Gaussian(), Binomial()], ids=["values", "classes"])
def test_the_kernel_scores_other_rows_as_theta_does(family):
    random, rows, basis = np.random.default_rng(0), 80, Basis.plain(250)
    x = np.vstack([np.ones(rows), random.uniform(-0.5, 1, (249, rows))])
    y, weights = (random.random(rows) < 0.3) * 1.0, random.uniform(0.2, 3, rows)
    whole = Block(Design(x), y, weights, offsets=random.normal(size=rows))
    sources = [Source.of([whole.take(np.arange(at, rows, 4))]) for at in range(4)]
    held_out, *parts = (Problem(each, Extent.of(each), family) for each in sources)
    path = Problem.union(parts).ridge_path(basis, Penalty(l2=1))

    found = path.scores(3, 1e-12, held_out.held_rows(basis))

    assert_allclose(found, held_out.as_block().scores(path(3, 1e-12)), atol=1e-7)


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("l2", [None, 1e-3])
def test_with_more_terms_than_rows_the_fit_is_still_the_optimum(classes, l2):
    table = synthetic(120, 400, classes)
    model = fit(table, l2=l2)
    theta, columns = model.theta, table.drop(columns="y")
    scores = theta[0] + columns.to_numpy() @ theta[1:]
    residuals = (expit(scores) if classes else scores) - table.y.to_numpy()
    pull = model.fit.l2 * theta[1:] * columns.std().to_numpy()
    assert model.fit.converged
    assert_allclose(residuals @ standardised(table).to_numpy(), -pull, atol=1e-6)


def test_progress_moves_during_a_search():
    seen = []

    class Watched(History):
        def stop_if_cancelled(self):
            if (progress := self.progress()) and progress["stage"] == "searching":
                seen.append(progress["steps"])

    history = Watched()
    fit(synthetic(120, 400, 2), history)
    assert len(set(seen)) > 20
    assert history.costs()["cost"][0] == approx(np.log(2))


@pytest.mark.parametrize("seed", range(6))
def test_one_sided_levels_are_held_back_among_columns_that_repeat_each_other(seed):
    random, rows = np.random.default_rng(seed), 6000
    years = random.choice(16, rows, p=np.r_[0.002, np.full(15, 0.998 / 15)])
    age = random.normal(40, 12, rows).round()
    work = random.choice(list("abcde"), rows, p=[0.06, 0.001, 0.3, 0.339, 0.3])
    job = np.array(list("uvwxyz"))[np.where(work <= "b", 0, random.integers(1, 6, rows))]
    is_open = (years > 0) & (work != "b")
    y = (years / 4 + age / 20 - 5 + random.logistic(size=rows) > 0) & is_open
    school = np.array([f"school {(7 * n + 3) % 16}" for n in range(16)])[years]
    columns = {"age": age, "years": years, "school": school, "y": y, "work": work, "job": job}
    table = pd.DataFrame(columns)
    model, rest = (fit(each, validation="none") for each in (table, table[is_open]))
    assert model.fit.l2 == 0
    assert model.fit.converged
    assert warning(model, "separation")
    assert warning(model, "collinear")
    assert model.theta[1] == approx(rest.theta[1], rel=1e-7)


@pytest.mark.parametrize("weighted", [False, True])
def test_classes_that_many_terms_separate_are_named_as_that(weighted):
    table = synthetic(500, 280, 2).assign(w=np.random.default_rng(0).uniform(0.01, 2, 500))
    model = fit(table, validation="none", **{"weights": "w"} if weighted else {})
    assert [each.code for each in model.warnings] == ["separation"]
    assert (model.fit.l2, model.fit.converged) == (1, True)


def test_a_penalty_that_is_taken_without_a_first_fit_is_announced():
    model = fit(synthetic(400, 250, 2))
    assert f"An l2 of {model.fit.l2:g} was chosen" in warning(model, "penalised").detail


def rare_words(rows, classes):
    """Each class has rare words of its own, among some that all share."""
    random, y = np.random.default_rng(0), np.arange(rows) % classes
    ranks = random.zipf(1.3, (rows, 20)) % 2000
    words = np.where(random.random(ranks.shape) < 0.3, (ranks + 61 * y[:, None]) % 2000, ranks)
    texts = [" ".join(f"word{number}" for number in row) for row in words]
    return pd.DataFrame({"story": texts, "y": [f"class {number}" for number in y]})


def test_rare_words_in_many_classes_take_few_passes(monkeypatch):
    passes, evaluate = [], MeanLoss.evaluate
    monkeypatch.setattr(MeanLoss, "evaluate", lambda *given: passes.append(1) or evaluate(*given))
    assert fit(rare_words(900, 30), l2=1e-4, validation="none").fit.converged
    assert len(passes) < 150


def test_the_rarest_words_make_room_for_many_classes(monkeypatch):
    for module in ("survey", "training_set"):
        monkeypatch.setattr(f"service.training.{module}.MAX_THETA", 30 * 1103)
    table = rare_words(1800, 30).assign(length=np.arange(1800) % 7, age=np.arange(1800) % 11)
    model = fit(table, validation="none")
    assert model.theta.shape == (30, 1103)
    assert any("word61" in term for term in model.terms)
    with pytest.raises(InvalidInputError, match="θ would have"):
        fit(rare_words(1800, 60), validation="none")
