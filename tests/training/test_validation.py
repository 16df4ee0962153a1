import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.linear_model import LinearRegression, LogisticRegressionCV, RidgeCV
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from service.errors import InvalidInputError
from service.evaluation.scoring import score
from service.families.metrics.ranking import Ranking, Scores
from tests.fitting import ask, exact, features, fit, stored, synthetic, warning


def test_regression_metrics_equal_scikit_learns():
    table = synthetic(100, 3)
    model = exact(table)
    predicted, found = ask(model, table).predictions, model.metrics["train"]
    assert found["r2"] == pytest.approx(metrics.r2_score(table.y, predicted))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(table.y, predicted))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(table.y, predicted))
    assert found["baseline"]["rmse"] == pytest.approx(table.y.std(ddof=0))


@pytest.mark.parametrize("classes", [2, 3])
def test_class_metrics_equal_scikit_learns(classes):
    table = synthetic(300, 1, classes)
    table["x0"] = table.x0.rank() // 20
    model = exact(table, **({"threshold": 0.4} if classes == 2 else {}))
    answer, found = ask(model, table), model.metrics["train"]
    chances = answer.probabilities[:, 1] if classes == 2 else answer.probabilities
    average = "binary" if classes == 2 else "macro"
    rates = metrics.precision_recall_fscore_support(
        table.y, answer.predictions, average=average, zero_division=0
    )
    assert (found["precision"], found["recall"], found["f1"]) == pytest.approx(rates[:3])
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(table.y, chances, multi_class="ovr"))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(table.y, chances))
    assert (
        found["confusion_matrix"] == metrics.confusion_matrix(table.y, answer.predictions).tolist()
    )
    assert found["baseline"]["accuracy"] in table.y.value_counts(normalize=True).tolist()


def test_pooled_scores_keep_the_auc():
    random = np.random.default_rng(0)
    high, low = random.normal(1, 1, 5000), random.normal(0, 1, 5000)
    sides = [Scores([(s[:2500], None)], 100) + Scores([(s[2500:], None)], 100) for s in (high, low)]
    expected = metrics.roc_auc_score([1] * 5000 + [0] * 5000, np.r_[high, low])
    assert Ranking(*sides).auc() == pytest.approx(expected, abs=1e-5)


def test_as_many_folds_as_rows_is_leave_one_out():
    table = synthetic(25, 2)
    predicted = cross_val_predict(LinearRegression(), features(table), table.y, cv=LeaveOneOut())
    found = fit(table, l2=0, validation={"folds": 25}).metrics["validation"]
    assert found["r2"] == pytest.approx(metrics.r2_score(table.y, predicted))


@pytest.mark.parametrize("classes", [0, 2])
def test_noise_scores_no_better_than_a_guess_however_the_penalty_is_searched(classes):
    gains = []
    for seed in range(6):
        table = synthetic(80, 50, seed=seed).assign(y=synthetic(80, 1, classes, seed + 99).y)
        cost = fit(table).diagnosis["cost"]
        gains.append(1 - cost["validation"] / cost["baseline"])
    assert np.mean(gains) < 0


def test_a_level_is_not_learned_from_its_own_held_out_row():
    table = synthetic(80, 1, 2).assign(name=[f"n{i}" for i in range(80)], x0=0)
    assert fit(table, features=["name"]).metrics["validation"]["auc"] < 0.6


@pytest.mark.parametrize(
    ("rows", "asked", "method", "held"),
    [
        (200, None, {"folds": 5}, 200),
        (200, {"folds": 2}, {"folds": 2}, 200),
        (200, {"holdout": 0.3}, {"holdout": 0.3}, 60),
        (25_000, None, {"holdout": 0.2}, 5000),
    ],
)
@pytest.mark.parametrize("classes", [0, 2])
def test_the_method_follows_the_size_or_the_request(classes, rows, asked, method, held):
    table = synthetic(rows, 3, classes)
    model = fit(table, validation=asked)
    assert model.metrics["validation"]["method"] == method
    assert model.metrics["validation"]["rows"] == pytest.approx(held, abs=2)
    assert model.theta.tolist() == exact(table, l2=model.fit.l2).theta.tolist()


def test_rows_of_one_group_are_held_out_together():
    customers = synthetic(40, 30).assign(y=synthetic(40, 1, seed=5).y, customer=range(40))
    table = pd.concat([customers] * 5).assign(visit=range(0, 400, 2))
    assert fit(table, exclude=["customer"]).metrics["validation"]["r2"] > 0.5
    assert fit(table, validation={"group": "customer"}).metrics["validation"]["r2"] < 0.1


@pytest.mark.parametrize("asked", [{"holdout": 0.25}, {"folds": 3}])
def test_later_rows_are_predicted_from_earlier_ones(asked):
    table = synthetic(200, 2).assign(t=np.random.default_rng(0).permutation(200))
    found = fit(table, l2=0, validation={"order": "t", **asked}).metrics["validation"]
    errors = []
    for start in (150,) if "holdout" in asked else (50, 100, 150):
        past, next_ = table[table.t < start], table[table.t.between(start, start + 49)]
        errors += list(
            LinearRegression().fit(features(past), past.y).predict(features(next_)) - next_.y
        )
    assert found["mae"] == pytest.approx(np.abs(errors).mean())


@pytest.mark.parametrize("classes", [0, 2])
def test_a_named_dataset_is_scored_by_the_final_model(classes):
    table = synthetic(300, 3, classes)
    other = stored(table[200:].rename(columns=str.upper))
    model = fit(table[:200], validation={"dataset": "other"}, given={"validation": other})
    found = dict(model.metrics["validation"])
    assert (found.pop("method"), found["rows"]) == ({"dataset": "other"}, 100)
    scored = score(model, other)["metrics"]
    for name in {"deviance", "rmse"} & found.keys():
        assert found.pop(name) == pytest.approx(scored.pop(name), rel=1e-14)
    assert found == scored


def test_scoring_names_a_class_that_the_model_lacks():
    table = synthetic(60, 2, 2)
    with pytest.raises(InvalidInputError, match="not among the classes"):
        score(exact(table), stored(table.assign(y=table.y + 1)))


def test_too_few_rows_or_too_rare_a_class_still_train_and_say_so():
    assert "10 rows" in warning(fit(synthetic(6, 1)), "not_validated").detail
    lone = fit(synthetic(40, 1).assign(y=[1] + [0] * 39))
    assert (lone.metrics["validation"], lone.diagnosis) == (None, None)
    assert "two classes" in warning(lone, "not_validated").detail
    third = fit(synthetic(41, 1).assign(y=["a", "b"] * 20 + ["c"]))
    assert (third.metrics["validation"]["rows"], "'c'" in warning(third, "rare_class").detail) == (
        40,
        True,
    )


def test_the_default_is_unpenalised_unless_a_penalty_pays():
    assert fit(synthetic(2000, 3)).fit.l2 == 0
    assert fit(synthetic(60, 40)).fit.l2 > 1
    assert fit(synthetic(2000, 3), l2="auto").fit.l2 > 0


def test_l1_auto_drops_most_useless_columns():
    table = synthetic(150, 40)
    table["y"] = table.x3 / table.x3.std() + 0.3 * np.random.default_rng(1).standard_normal(150)
    model = fit(table, l1="auto")
    assert (model.theta[4] > 0, model.fit.l2) == (True, 0)
    assert np.count_nonzero(model.theta) < 15


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("load", [load_breast_cancer, load_diabetes, load_wine])
def test_the_default_is_as_good_on_new_rows_as_a_tuned_pipeline(load):
    table, ours, theirs = load(as_frame=True).frame.rename(columns={"target": "y"}), 0, 0
    for fold in range(3):
        seen, new = table[table.index % 3 != fold], table[table.index % 3 == fold]
        if load is load_diabetes:
            peer = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 4, 15))).fit(
                features(seen), seen.y
            )
            theirs += metrics.root_mean_squared_error(new.y, peer.predict(features(new)))
            ours += score(fit(seen), stored(new))["metrics"]["rmse"]
        else:
            peer = make_pipeline(StandardScaler(), LogisticRegressionCV(scoring="neg_log_loss"))
            theirs += metrics.log_loss(
                new.y, peer.fit(features(seen), seen.y).predict_proba(features(new))
            )
            ours += score(fit(seen, task="classification"), stored(new))["metrics"]["log_loss"]
    assert ours < 1.05 * theirs


def test_a_threshold_is_chosen_for_an_aim():
    table = stored(synthetic(600, 3, 2))

    def chosen(aim):
        return fit(table, threshold=aim).metrics["validation"]

    by_threshold = fit(table).curves["thresholds"]
    assert by_threshold[49]["f1"] == chosen(None)["f1"]
    assert chosen("f1")["f1"] >= max(row["f1"] for row in by_threshold)
    assert 0.9 <= chosen({"recall": 0.9})["recall"] < 0.93
    assert 0.8 <= chosen({"precision": 0.8})["precision"] < 0.83
    (_, false), (missed, _) = chosen({"costs": {"false_positive": 1, "false_negative": 4}})[
        "confusion_matrix"
    ]
    assert false + 4 * missed <= min(
        r["false_positives"] + 4 * r["false_negatives"] for r in by_threshold
    )


def test_the_size_of_the_weights_does_not_decide_the_penalty():
    table = synthetic(200, 3, 2)
    table["kind"] = np.where(table.y * (table.index < 20), "rare", "usual")
    for validation in (None, "none"):
        usual, tiny = (
            fit(table.assign(w=w), weights="w", validation=validation) for w in (1, 1e-6)
        )
        assert tiny.theta == pytest.approx(usual.theta, rel=1e-6)


def test_a_rate_that_is_too_large_for_a_fold_alone_does_not_spoil_validation():
    table = synthetic(40, 6)
    safe = fit(table, solver="gd").fit.learning_rate
    slow, fast = (fit(table, learning_rate=k * safe, iterations=200) for k in (1, 1.95))
    assert fast.metrics["validation"]["r2"] == pytest.approx(
        slow.metrics["validation"]["r2"], abs=0.05
    )


@pytest.mark.parametrize("seed", range(3))
def test_levels_that_a_fold_lacks_do_not_wreck_its_fit(seed):
    random, table = np.random.default_rng(seed), synthetic(600, 3, seed=seed)
    plain = fit(table, l2=0).metrics["validation"]["rmse"]
    for name in "abcdef":
        table[name] = random.choice(list("pqr"), 600)
        table.loc[random.choice(600, 4, replace=False), name] = list("wxyz")
    table = table.assign(twin=table.a, total=table.x0 + table.x1)
    assert fit(table, l2=0).metrics["validation"]["rmse"] == pytest.approx(plain, rel=0.1)
