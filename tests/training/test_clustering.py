import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

from service.descent.history import History
from service.errors import InvalidInputError
from service.evaluation.terminal import summary_table
from service.training.clustering import fit as clustering
from tests.fitting import TOPICS, articles, ask, fit, warning


def cluster(table, **options):
    return fit(table, **{"target": None, "task": "clustering", **options})


def blobs(rows, count, seed=0):
    angles = 2 * np.pi * np.arange(count) / count
    points, groups = make_blobs(
        rows, centers=12 * np.c_[np.cos(angles), np.sin(angles)], random_state=seed
    )
    return pd.DataFrame(points.round(5) + 100, columns=["a", "b"]), groups


def test_from_given_centres_it_is_lloyds_algorithm():
    table, history = blobs(400, 7)[0], History()
    start = table[:3].to_numpy()
    peer = KMeans(3, init=start, tol=0).fit(table)
    model = cluster(table, history=history, initial_theta=start.tolist(), standardize=False)
    found = ask(model, table)
    np.testing.assert_allclose(model.theta, peer.cluster_centers_)
    np.testing.assert_allclose(found.distances, peer.transform(table).min(axis=1))
    assert found.predictions == peer.labels_.tolist()
    assert history.costs()["cost"][-1] == pytest.approx(peer.inertia_ / 400)
    assert np.diff(history.costs()["cost"]).max() < 0
    assert model.metrics["train"]["silhouette"] == pytest.approx(
        silhouette_score(table, peer.labels_)
    )


@pytest.mark.parametrize(("rows", "count"), [(200, 2), (200, 5), (400, 12), (40_000, 4)])
def test_k_is_chosen_whatever_the_units_and_the_evidence_is_kept(rows, count):
    table, groups = blobs(rows, count, seed=count)
    table = table.assign(a=table.a * 1000) if count > 2 else table[["a"]]
    model = cluster(table)
    assert adjusted_rand_score(groups, ask(model, table).predictions) > 0.99
    assert [tried["clusters"] for tried in model.clusters.evidence] == list(
        range(2, max(11, count + 3))
    )
    assert sum(group["size"] for group in model.clusters.descriptions) == rows


def test_an_empty_cluster_is_reseeded():
    table, groups = blobs(90, 3)
    model = cluster(table, initial_theta=[[100, 100], [1e4, 0], [0, 1e4]])
    assert adjusted_rand_score(groups, ask(model, table).predictions) == 1


def test_the_seed_fixes_the_result():
    table = pd.DataFrame(np.random.default_rng(0).random((300, 6)), columns=list("abcdef"))
    first, again, other = (cluster(table, clusters=8, seed=seed) for seed in (1, 1, 2))
    assert first.theta.tolist() == again.theta.tolist() != other.theta.tolist()
    assert warning(first, "weak_clusters")


def test_clusters_are_described_by_what_sets_them_apart():
    table = {"spend": [1, 2, 3, 101, 102, 103], "plan": ["free"] * 3 + ["pro"] * 3}
    model = cluster(table, initial_theta=[[0, 1, 0], [90, 0, 1]])
    assert model.terms == ["spend", "plan=free", "plan=pro"]
    assert model.clusters.descriptions[1]["traits"] == [
        {"term": "spend", "mean": 102, "overall": 52},
        {"term": "plan=pro", "mean": 1, "overall": 0.5},
    ]
    assert ask(model, [{"spend": 2, "plan": "new"}]).distances == pytest.approx([np.sqrt(0.5)])
    assert "Cluster 1: 3 rows (50%)" in summary_table(model)


def test_texts_are_grouped_by_topic_and_described_by_their_words():
    table = articles(300)
    model = cluster(table[["story"]], clusters=3)
    assert adjusted_rand_score(table.y, ask(model, table).predictions) == 1
    assert np.linalg.norm(model.theta, axis=1) == pytest.approx([1, 1, 1])
    described = {" ".join(sorted(group["words"][:8])) for group in model.clusters.descriptions}
    assert described == set(TOPICS.values())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"clusters": 7}, "distinct rows"),
        ({"clusters": 4}, "but there are 3"),
        ({"target": "a"}, "target"),
        ({"l2": 0}, "l2"),
        ({"degree": 2}, "degree"),
        ({"validation": {"folds": 2}}, "validation"),
        ({"clusters": 2, "initial_theta": [[1, 1]]}, "2 lists of 2"),
        ({"task": "regression", "target": "a", "clusters": 2}, "clusters"),
    ],
    ids=str,
)
def test_what_cannot_be_clustered_is_refused(options, words):
    with pytest.raises(InvalidInputError, match=words):
        cluster({"a": [1, 2, 3] * 2, "b": [5, 6, 7] * 2}, **options)


@pytest.mark.parametrize("gap", [1e3, 1e6, 1e9])
def test_tight_clusters_far_apart_keep_the_digits_of_their_distances(gap):
    table = pd.DataFrame({"a": [-1, 1, gap - 1, gap + 1] * 3, "kind": list("xxyy") * 3})
    model = cluster(table, clusters=2, standardize=False)
    assert model.fit.cost == pytest.approx(1, rel=1e-12)
    rows = [{"a": gap, "kind": "y"}, {"a": 0.25, "kind": "x"}, {"a": gap + 1, "kind": "x"}]
    assert ask(model, rows).distances == pytest.approx([0, 0.25, 3**0.5], rel=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_far_rows_that_the_sample_misses_get_their_cluster(seed, monkeypatch):
    monkeypatch.setattr(clustering, "SAMPLE_ROWS", 500)
    centres = [[0, 0], [10, 0], [400, 400]]
    points, _ = make_blobs([20_000, 10_000, 4], centers=centres, random_state=seed)
    model = cluster(pd.DataFrame(points, columns=["a", "b"]), clusters=3, standardize=False)
    assert sorted(c["size"] for c in model.clusters.descriptions) == [4, 10_000, 20_000]
