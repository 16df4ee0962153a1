"""Errors, joint tests, marginal effects and intervals of every family, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats
from scipy.special import expit, logit, softmax
from statsmodels.tools.numdiff import approx_fprime

from service.errors import InvalidInputError
from service.evaluation.summary import Selection, summary
from service.evaluation.terminal import summary_table
from service.training import clustered, margins
from service.training.options import Options
from service.training.roles import check
from tests.export.documents import changed, imported
from tests.fitting import ask, exact, exported, fit, stored, synthetic, warned

LOG = sm.families.links.Log()
# A way to draw targets from scores, and statsmodels' family for the fitted dispersion.
FAMILIES = {
    "gaussian": (
        lambda r, z: z + r.normal(size=len(z)) * np.exp(z / 2),
        lambda _: sm.families.Gaussian(),
    ),
    "poisson": (lambda r, z: r.poisson(np.exp(z)), lambda _: sm.families.Poisson()),
    "negative_binomial": (
        lambda r, z: r.poisson(r.gamma(2, np.exp(z) / 2)),
        lambda alpha: sm.families.NegativeBinomial(alpha=alpha),
    ),
    "gamma": (lambda r, z: r.gamma(3, np.exp(z) / 3), lambda _: sm.families.Gamma(LOG)),
    "tweedie": (
        lambda r, z: r.gamma(2 * r.poisson(np.exp(z)), 0.5),
        lambda _: sm.families.Tweedie(LOG, var_power=1.5),
    ),
    "binomial": (lambda r, z: r.binomial(1, expit(z)), lambda _: sm.families.Binomial()),
    "trials": (lambda r, z: r.binomial(6, expit(z)), lambda _: sm.families.Binomial()),
    "multinomial": (
        lambda r, z: (np.outer(z, [0, 1, -1]) + r.gumbel(size=(len(z), 3))).argmax(1),
        None,
    ),
}
BY_FIRM = {"cluster": "firm"}
every_family = pytest.mark.parametrize("family", FAMILIES)


def panel(family, rows=400, seed=0):
    random = np.random.default_rng(seed)
    firm, plan = random.integers(40, size=rows), random.choice(list("abc"), rows)
    x, u = random.normal(size=(2, rows))
    scores = 0.4 * x - 0.2 * u + 0.5 * (plan == "b") + random.normal(0, 0.4, 40)[firm]
    columns = {"x": 3 * x + 10, "u": u / 5, "plan": plan, "firm": [f"f{each}" for each in firm]}
    return pd.DataFrame(columns).assign(n=6, y=FAMILIES[family][0](random, scores)).round(6)


def trained(family, table, **options):
    named = {"family": "binomial", "trials": "n"} if family == "trials" else {"family": family}
    return exact(table, **{"features": ["x", "u", "plan"], **named, **options})


def design(table, degree=1):
    x, u = table.x, table.u
    products = [x * x, x * u, u * u] if degree == 2 else []
    return np.column_stack([x * 0 + 1, x, u, table.plan == "b", table.plan == "c", *products])


def peer(family, table, model, degree=1, weights=None):
    x = design(table, degree)
    if family == "multinomial":
        return sm.MNLogit(table.y.to_numpy(), x).fit(disp=0, tol=1e-12)
    y = np.column_stack([table.y, 6 - table.y]) if family == "trials" else table.y.to_numpy()
    glm = sm.GLM(y, x, FAMILIES[family][1](model.dispersion), var_weights=weights)
    return glm.fit(tol=1e-13, tol_criterion="params", maxiter=60)


def peer_covariance(family, table, found, errors):
    """statsmodels' own scores and expected information, in the sandwich's formula."""
    if errors == "classical":
        return found.cov_params()
    theta, given = found.params.ravel("F"), {} if family == "multinomial" else {"scale": 1}
    scores = found.model.score_obs(theta, **given)
    bread = np.linalg.inv(
        found.model.hessian(theta, **given, **({"observed": False} if given else {}))
    )
    rows, rank = scores.shape
    factor = rows / (rows - rank) if family == "gaussian" else 1
    if errors == BY_FIRM:
        scores = pd.DataFrame(scores).groupby(table.firm).sum().to_numpy()
        factor = len(scores) / (len(scores) - 1) * (rows - 1) / (rows - rank)
    return factor * bread @ scores.T @ scores @ bread


def field(entries, name):
    return [entry[name] for entry in entries]


def figures(model):
    found = summary(model)
    entries = [*found["terms"], *found["marginal_effects"]]
    return [
        *field(entries, "estimate"),
        *field(entries, "std_error"),
        *field(found["columns"], "statistic"),
    ]


def means(family, x, theta):
    if family == "multinomial":
        return softmax(np.column_stack([0 * x[:, 0], x @ theta.reshape(2, -1).T]), axis=1)
    link = {"gaussian": lambda z: z, "binomial": expit, "trials": expit}.get(family, np.exp)
    return link(x @ theta)[:, None]


@every_family
@pytest.mark.parametrize(
    ("errors", "degree"), [("classical", 2), ("robust", 1), (BY_FIRM, 2)], ids=str
)
def test_errors_tests_and_effects_agree_with_statsmodels(family, errors, degree):
    table = panel(family, seed=degree)
    model = trained(family, table, errors=errors, degree=degree)
    fitted, found = peer(family, table, model, degree), summary(imported(exported(model)))
    theta, covariance = fitted.params.ravel("F"), peer_covariance(family, table, fitted, errors)
    assert found["errors"] == errors
    assert field(found["terms"], "std_error") == approx(np.sqrt(covariance.diagonal()), rel=1e-6)

    freedom = found["degrees_of_freedom"]
    is_t = family == "gaussian" or (errors == "classical" and family in ("gamma", "tweedie"))
    assert freedom == ((39 if errors == BY_FIRM else 400 - len(theta)) if is_t else None)
    assert found["test"] == ("t" if is_t else "z")
    for test in found["columns"]:
        own = np.flatnonzero([test["column"] in name for name in field(found["terms"], "term")])
        wald = theta[own] @ np.linalg.solve(covariance[np.ix_(own, own)], theta[own])
        law = stats.f(len(own), freedom, scale=len(own)) if freedom else stats.chi2(len(own))
        assert (test["terms"], test["p_value"]) == approx((len(own), law.sf(wald)), rel=1e-5)

    def effects(theta):
        def mean(**changes):
            return means(family, design(table.assign(**changes), degree), theta).mean(axis=0)

        slopes = [
            (mean(**{c: table[c] + 1e-4}) - mean(**{c: table[c] - 1e-4})) / 2e-4 for c in "xu"
        ]
        return np.array([*slopes, *(mean(plan=level) - mean(plan="a") for level in "bc")]).ravel(
            "F"
        )

    gradients = approx_fprime(theta, effects, 1e-5, centered=True)
    expected = np.sqrt((gradients @ covariance @ gradients.T).diagonal())
    assert field(found["marginal_effects"], "estimate") == approx(
        effects(theta), rel=1e-5, abs=1e-8
    )
    assert field(found["marginal_effects"], "std_error") == approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("family", "kind"),
    [("binomial", sm.Logit), ("poisson", sm.Poisson), ("multinomial", sm.MNLogit)],
)
def test_effects_agree_with_get_margeff(family, kind):
    table = panel(family).query("plan != 'c'")
    fitted = kind(table.y.to_numpy(), design(table)[:, :4]).fit(disp=0, tol=1e-12)
    found = pd.DataFrame(summary(trained(family, table))["marginal_effects"])
    # statsmodels gives no sound error for a dummy's effect on several classes.
    expected = fitted.get_margeff(dummy=family != "multinomial")
    kept = (found.column != "plan") | (family != "multinomial")
    assert list(found.estimate[kept]) == approx(expected.margeff.ravel("F")[kept], rel=1e-6)
    assert list(found.std_error[kept]) == approx(expected.margeff_se.ravel("F")[kept], rel=1e-6)


@pytest.mark.parametrize("errors", ["robust", BY_FIRM], ids=str)
def test_weighted_least_squares_agrees_with_statsmodels_own_sandwiches(errors):
    table = panel("gaussian").assign(w=np.arange(400) % 5 + 0.5)
    given = {"cov_type": "cluster", "cov_kwds": {"groups": table.firm.factorize()[0]}}
    given = given if errors == BY_FIRM else {"cov_type": "HC1"}
    fitted = sm.WLS(table.y, design(table), table.w).fit(use_t=True, **given)
    found = summary(trained("gaussian", table, errors=errors, weights="w"), Selection(level=0.8))
    assert field(found["terms"], "p_value") == approx(fitted.pvalues.tolist(), rel=1e-6)
    assert field(found["terms"], "ci_low") == approx(fitted.conf_int(0.2)[0].tolist(), rel=1e-6)
    assert found["f_statistic"] == approx(fitted.fvalue)


@every_family
@pytest.mark.parametrize("errors", ["robust", BY_FIRM], ids=str)
def test_counts_equal_the_expanded_table(family, errors):
    table = panel(family, 200).assign(k=np.arange(200) % 4)
    table.loc[:20, "firm"] = None
    counted = trained(family, table, errors=errors, counts="k")
    expanded = trained(family, table.loc[table.index.repeat(table.k)], errors=errors)
    assert figures(counted) == approx(figures(expanded), rel=1e-6)
    assert warned(counted, "missing_cluster") == ({"firm"} if errors == BY_FIRM else set())


@pytest.mark.parametrize("family", ["poisson", "multinomial"])
def test_clusters_in_several_passes_over_streamed_blocks_give_the_same(family, monkeypatch):
    table = panel(family, 5000)
    expected = figures(trained(family, table, errors=BY_FIRM))
    monkeypatch.setattr(clustered, "MAX_SUM_CELLS", 150)
    monkeypatch.setattr("service.model.rows.BLOCK_CELLS", 1)
    numbered = table.assign(firm=table.firm.str[1:].astype(int) - 20)
    streamed = trained(family, numbered, errors=BY_FIRM, given={"memory_bytes": 0})
    assert figures(streamed) == approx(expected, rel=1e-6)


def test_validations_group_clusters_the_errors_unless_told_otherwise():
    table, grouped = panel("gaussian"), {"validation": {"group": "firm"}}
    found = summary(model := trained("gaussian", table, **grouped))
    assert (found["errors"], found["cluster_count"]) == (BY_FIRM, 40)
    assert "clustered by firm (40 clusters)" in summary_table(model)
    assert (
        summary(trained("gaussian", table, errors="classical", **grouped))["errors"] == "classical"
    )


def test_few_clusters_are_warned_of_and_one_gives_no_errors():
    table = panel("gaussian").assign(firm=np.arange(400) % 2)
    model = trained("gaussian", table, errors=BY_FIRM)
    assert warned(model, "few_clusters") == {"firm"}
    assert "too few clusters" in summary(model)["columns"][2]["reason"]
    model = trained("gaussian", table.assign(y=table.y.where(table.firm == 0)), errors=BY_FIRM)
    assert "one value of 'firm'" in summary(model)["reason"]
    assert "no_errors" in [warning.code for warning in model.warnings]


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_a_held_back_level_leaves_the_rest_as_without_its_rows(family):
    table = panel(family)
    extra = table[:12].assign(plan="d", y=0)
    model = trained(family, pd.concat([table, extra]), errors="robust", l2=None)
    found, expected = summary(model), summary(trained(family, table, errors="robust"))
    *errors, held = field(found["terms"], "std_error")
    assert errors == approx(field(expected["terms"], "std_error"), rel=1e-5)
    assert held is None
    assert field(found["columns"], "p_value") == approx(
        field(expected["columns"], "p_value"), rel=1e-4
    )
    assert found["marginal_effects"][-1]["estimate"] is None
    if family == "binomial":
        low, high = ask(model, extra, interval=0.95).intervals.T
        assert (logit(high) - logit(low)).min() > 2


@pytest.mark.parametrize("errors", ["classical", "robust", BY_FIRM], ids=str)
def test_no_scale_of_weights_matters_and_an_exact_fit_has_no_tests(errors):
    table = panel("gaussian")
    expected = figures(trained("gaussian", table, errors=errors))
    for weight in (1e-200, 1e200):
        found = trained("gaussian", table.assign(w=weight), weights="w", errors=errors)
        assert figures(found) == approx(expected)
    found = summary(trained("gaussian", table.assign(y=2 * table.x), errors=errors))
    assert {*field([*found["terms"], *found["columns"]], "p_value")} == {None}


@pytest.mark.parametrize("family", ["poisson", "binomial"])
@pytest.mark.parametrize("text", [False, True])
def test_a_levels_effect_is_the_change_in_the_mean_prediction(family, text):
    table = panel(family).assign(zone=list("pqrs") * 100, e=np.arange(400) % 3 + 1)
    table["note"] = np.random.default_rng(0).choice(["late parcel", "parcel", "late reply"], 400)
    options = {"exposure": "e"} if family == "poisson" else {}
    names = ["x", "plan", "zone", *["note"] * text]
    model = trained(
        family, table, features=names, types={"note": "text"}, reference={"zone": "r"}, **options
    )

    def mean(**levels):
        answer = ask(model, table.assign(**levels))
        return np.mean(answer.probabilities[:, 1] if model.classes else answer.predictions)

    found = {each["term"]: each["estimate"] for each in summary(model)["marginal_effects"]}
    assert found["plan=b"] == approx(mean(plan="b") - mean(plan="a"))
    assert found["zone=p"] == approx(mean(zone="p") - mean(zone="r"))


def test_a_collinear_column_is_tested_on_what_it_adds():
    table = panel("gaussian").assign(twin=lambda t: 1 * (t.plan == "b"))
    found = summary(trained("gaussian", table, features=["x", "plan", "twin"]))
    whole, less = (smf.ols(f"y ~ x + {rest}", table).fit() for rest in ("plan", "twin"))
    _, plan, twin = found["columns"]
    assert (plan["terms"], plan["p_value"]) == approx((1, whole.compare_f_test(less)[1]))
    assert twin["p_value"] is None
    assert "collinear" in twin["reason"]


def test_dear_effects_come_from_a_sample_or_not_at_all(monkeypatch):
    table = panel("binomial", 30_000)
    options = {"features": ["x", "firm"]}
    expected = summary(trained("binomial", table, **options))
    monkeypatch.setattr(margins, "MAX_CELLS", 2**20)
    found = summary(trained("binomial", table, **options))
    assert 2000 <= found["marginal_effect_rows"] < expected["marginal_effect_rows"] == 30_000
    assert field(found["marginal_effects"], "estimate") == approx(
        field(expected["marginal_effects"], "estimate"), rel=0.03
    )
    monkeypatch.setattr(margins, "MIN_SAMPLE_ROWS", 20_000)
    assert summary(trained("binomial", table, **options))["marginal_effects"] == []


@pytest.mark.parametrize("family", ["binomial", "trials", "multinomial"])
@pytest.mark.parametrize("errors", ["classical", BY_FIRM], ids=str)
def test_intervals_on_probabilities_follow_the_covariance(family, errors):
    table = panel(family)
    model = imported(exported(trained(family, table, errors=errors)))
    fitted, x = peer(family, table, model), design(table[:5])
    theta, covariance = fitted.params.ravel("F"), peer_covariance(family, table, fitted, errors)

    def log_odds(theta):
        return logit(means(family, x, theta)).ravel()

    gradients = approx_fprime(theta, log_odds, centered=True)
    reach = stats.norm.ppf(0.95) * np.sqrt((gradients @ covariance @ gradients.T).diagonal())
    expected = expit(log_odds(theta)[:, None] + np.outer(reach, [-1, 1]))
    found = ask(model, table[:5], interval=0.9).intervals
    assert found.shape == ((5, 3, 2) if family == "multinomial" else (5, 2))
    assert found.reshape(-1, 2) == approx(expected, rel=1e-6)
    far = ask(model, [{"x": 1e6, "u": 0, "plan": "new"}], interval=0.9).intervals
    assert ((far >= 0) & (far <= 1)).all()


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
@pytest.mark.parametrize(
    "options", [{"l2": 1e-3}, {"l1": 1e-3}, {"l2": 1e-3, "validation": {"group": "firm"}}], ids=str
)
def test_a_light_penalty_gives_nearly_the_unpenalised_interval(family, options):
    table = panel(family)
    plain = {name: value for name, value in options.items() if name == "validation"}
    found, expected = (
        ask(trained(family, table, **each), table[:9], interval=0.9) for each in (options, plain)
    )
    assert found.intervals == approx(expected.intervals, abs=0.005)


def test_a_model_with_no_covariance_says_why():
    wide = synthetic(900, 1, 2).assign(shop=[f"s{row % 450}" for row in range(900)])
    wide = exact(pd.concat([wide] * 3), l2=1)
    short = exact(table := synthetic(90, 1, 2), learning_rate=0.01, iterations=2)
    old = imported(exported(exact(table)) | {"probability_variance": None, "statistics": None})
    for model, words in ((wide, "at most 400"), (short, "optimum"), (old, "Train it again")):
        with pytest.raises(InvalidInputError, match=words):
            ask(model, [{"x0": 1, "shop": "s1"}], interval=0.9)
    assert "again" in summary(old)["columns"][0]["reason"]


@pytest.mark.parametrize(
    ("cells", "level", "terms"),
    [
        (["Basic", "Plus", "Pro"], " PLUS", ["c=Basic", "c=Pro"]),
        ([1, 2, 3], 2.0, ["c=1", "c=3"]),
        ([1, 2, 3], "3", ["c=1", "c=2"]),
        (["01", "02", "03"], 2, ["c=01", "c=03"]),
        ([True, False], True, ["c=false"]),
        (["yes", "no"], True, ["c=no"]),
        (["a", "b", None], "(missing)", ["c=a", "c=b"]),
    ],
)
def test_a_reference_changes_the_terms_and_no_prediction(cells, level, terms):
    table, types = synthetic(60, 1).assign(c=cells * (60 // len(cells))), {"c": "category"}
    model = exact(table, types=types, reference={"C": level})
    assert [term.lower() for term in model.terms[2:]] == [term.lower() for term in terms]
    assert ask(model, table).predictions == approx(
        ask(exact(table, types=types), table).predictions
    )
    assert field(summary(model)["marginal_effects"], "estimate") == approx(model.theta[1:])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reference": {"plans": "a"}}, "no column 'plans'"),
        ({"reference": {"x": 1}}, "it is a number"),
        ({"reference": {"plan": "z"}}, "'z' is no level of 'plan'"),
        ({"reference": {"plan": ""}}, "no level of 'plan'"),
        ({"reference": {"plan": "a", "PLAN": "b"}}, "twice"),
        ({"reference": {"plan": "a"}, "exclude": ["plan"]}, "not one of the features"),
        ({"reference": {"plan": "a"}, "intercept": False}, "no intercept"),
        ({"errors": "robust", "l2": 1}, "cannot work with l2"),
        ({"errors": BY_FIRM, "l1": "auto"}, "cannot work with l1"),
        ({"errors": {"cluster": "n"}}, "two clusters"),
    ],
)
def test_what_cannot_work_is_refused_at_submission(options, words):
    with pytest.raises(InvalidInputError, match=words):
        check(Options(target="y", **options), stored(panel("gaussian", 50)).description)


def test_a_pooled_reference_is_refused():
    table = synthetic(800, 1).assign(c=["rare", *(f"c{row % 120}" for row in range(799))])
    with pytest.raises(InvalidInputError, match="pooled"):
        fit(table, reference={"c": "rare"})


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["statistics", "errors"], "clustered"),
        (["statistics", "columns", 0, "column"], "other"),
        (["statistics", "columns", 0, "terms"], 0),
        (["statistics", "effects", 0, "position"], 99),
        (["statistics", "effects", 0, "estimates"], [1.0, 2.0]),
        (["probability_variance", "root"], [[1.0]]),
    ],
    ids=str,
)
def test_damaged_statistics_are_refused(path, value):
    document = exported(trained("binomial", panel("binomial", 80)))
    changed(document, path, value)
    with pytest.raises(InvalidInputError, match=path[0]):
        imported(document)


def test_the_table_names_the_family_and_its_figures():
    table = panel("gamma")
    text = summary_table(trained("gamma", table, exposure="n"), Selection(level=0.9))
    assert text.startswith("Gamma regression of y per n on 400 rows, with a log link")
    for words in ("mean ratio", "90% low", "deviance explained", "dispersion", "marginal effects"):
        assert words in text
    assert "r2" not in text
