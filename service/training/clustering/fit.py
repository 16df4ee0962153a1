"""A clustering job: choose k, find a good start on a sample, and descend on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from service.blocks import Block, Floats, Source
from service.descent.history import History
from service.descent.kmeans import KMeans, Space, random_start, spread_start
from service.descent.loop import Limits, Stop, descend
from service.errors import InvalidInputError
from service.features.distances import Centres, distance_metric
from service.model.model import Fit, Model
from service.notices import Notice
from service.remedies import moving
from service.training.checks import check_distinct_rows, check_initial_theta, check_start_in_reach
from service.training.clustering.traits import describe_clusters
from service.training.diagnostics import collinearity
from service.training.diagnostics.outliers import outliers
from service.training.options import Options
from service.training.training_set import TrainingSet

RESTARTS = 10
SEARCH_RESTARTS = 3
SAMPLE_ROWS = 10_000
# A sample has missed a few far rows if its centres cost this many times as much on all rows.
MISLEADING = 1.05
SILHOUETTE_ROWS = 1500
USUALLY_SEARCHED, MAX_SEARCHED = 10, 30
ITERATIONS = 500
# A move of the centres by this share of the rows' distances changes the cost by its square.
TOLERANCE = 2e-3
TRIAL_LIMITS = Limits(iterations=60, tolerance=5e-3)
WEAK_SILHOUETTE = 0.25


@dataclass(frozen=True)
class _Trial:
    start: Floats
    centres: Floats
    cost: float


def cluster(data: TrainingSet, options: Options, history: History) -> Model:
    plan, problem = data.plan, data.problem
    spherical = all(column.type == "text" for column in plan.columns)
    view, space = Centres(plan), Space(distance_metric(plan, options.standardize), spherical)
    kmeans = KMeans(problem.source, space)
    start, evidence = _start(data, options, kmeans)

    history.restart(lambda theta: view.report(theta.reshape(len(start), -1)))
    # A small table is taken to where no row changes its cluster.
    usual = TOLERANCE if problem.extent.rows > SAMPLE_ROWS else 1e-9
    limits = Limits(options.iterations or ITERATIONS, options.tolerance or usual, noise=np.inf)
    outcome = descend(kmeans.iterates(start), limits, history)
    centres, cost = outcome.last.theta.reshape(start.shape), outcome.last.cost
    if outcome.stop is Stop.DIVERGED:
        raise InvalidInputError(
            "overflow", "The distances overflow. Rescale the columns or centres."
        )

    converged, sums = outcome.stop is Stop.CONVERGED, kmeans.assign(centres)[0]
    silhouette = _silhouette(problem.sample(SILHOUETTE_ROWS), space, centres)
    fit = Fit(
        solver="k-means",
        learning_rate=None,
        iterations=outcome.iterations,
        converged=converged,
        cost=cost,
        l2=0,
        l1=0,
        standardize=options.standardize,
        rows=problem.extent.rows,
    )
    return Model(
        plan,
        None,
        plan.with_unknown_as_average(space.coefficients(centres)),
        view.report(centres),
        fit,
        metrics={
            "train": {"mean_squared_distance": cost, "silhouette": silhouette},
            "validation": None,
        },
        warnings=[
            *collinearity.constant(plan, always=True),
            *outliers(data),
            *_warnings(converged, silhouette, space),
        ],
        clusters=describe_clusters(view, space, sums, evidence),
    )


def _start(
    data: TrainingSet, options: Options, whole: KMeans
) -> tuple[Floats, list[dict[str, Any]]]:
    """The first centres and, where k was chosen, the figures of each k that was tried."""
    plan, given, space = data.plan, options.initial_theta, whole.space
    asked = options.clusters or (len(given) if given else None)
    if space.spherical and not plan.is_word.any():
        detail = "The texts have no word to group them by: each is too rare or too common."
        raise InvalidInputError("no_features", f"{detail} Add rows, or other features.")
    distinct = _distinct_rows(data.problem.source, asked or MAX_SEARCHED)
    check_distinct_rows(asked, distinct)
    if given and asked:
        check_initial_theta(given, asked, plan.size)
        with np.errstate(over="ignore"):
            centres = Centres(plan).accept(np.array(given, dtype=np.float64))
        check_start_in_reach(centres)
        return centres, []

    sample, evidence = data.problem.sample(max(SAMPLE_ROWS, 50 * (asked or 0))), []
    search_in = partial(_Search, whole=whole, text=plan.has_text, seed=options.seed)
    search = search_in(sample)
    if asked is None:
        evidence = search.evidence(max(min(distinct, MAX_SEARCHED, sample.rows - 1), 2))
        asked = _clearest(evidence)
    best = search.best(asked, RESTARTS)
    if (share := sample.rows / data.problem.extent.rows) == 1:
        return best.start, evidence  # The history then shows the winning run from its own start.
    if (cost := whole.assign(best.centres)[1]) > MISLEADING * best.cost:
        again = search_in(whole.telling_sample(best.centres, cost, share)).best(asked, RESTARTS)
        best = again if whole.assign(again.centres)[1] < cost else best
    return best.centres, evidence


class _Search:
    def __init__(self, sample: Block, whole: KMeans, text: bool, seed: int) -> None:
        self._sample, self._space, self._seed = sample, whole.space, seed
        self._begin = random_start if text else spread_start
        self._kmeans = KMeans(whole.source.here([sample]), whole.space)

    def best(self, clusters: int, restarts: int) -> _Trial:
        runs = self._kmeans.source.here(range(restarts))
        trials = runs.reduce(lambda run: [self._trial(clusters, run)])
        return min(trials, key=lambda trial: trial.cost)

    def evidence(self, most: int) -> list[dict[str, Any]]:
        """Past the usual k, only while the last one tried is nearly the best."""
        few = self._sample.take(slice(None, None, self._sample.rows // SILHOUETTE_ROWS + 1))
        evidence: list[dict[str, Any]] = []
        for count in range(2, most + 1):
            if count > USUALLY_SEARCHED and (
                self._space.spherical or count > _clearest(evidence) + 2
            ):
                break
            trial = self.best(count, SEARCH_RESTARTS)
            silhouette = _silhouette(few, self._space, trial.centres)
            evidence.append({"clusters": count, "cost": trial.cost, "silhouette": silhouette})
        return evidence

    def _trial(self, clusters: int, run: int) -> _Trial:
        random = np.random.default_rng([self._seed, run])
        start = self._begin(self._sample, self._space, clusters, random)
        last = descend(self._kmeans.iterates(start), TRIAL_LIMITS, History()).last
        return _Trial(start, last.theta.reshape(start.shape), last.cost)


def _clearest(evidence: Sequence[dict[str, Any]]) -> int:
    return int(max(evidence, key=lambda tried: tried["silhouette"] or 0)["clusters"])


def _distinct_rows(source: Source[Block], enough: int) -> int:
    """Counts until there are enough."""
    return len(source.reduce(partial(_distinct_hashes, enough), lambda a, b: a | b))


def _distinct_hashes(enough: int, block: Block) -> set[float]:
    for design in (block.design.take(slice(2 * enough)), block.design):
        if len(distinct := np.unique(design.row_hashes())) >= enough:
            break
    return set(distinct[:enough].tolist())


def _silhouette(sample: Block, space: Space, centres: Floats) -> float | None:
    """From -1 to 1: how much nearer a row is to its own cluster's rows than to the next one's."""
    nearest = sample.design.scores(space.coefficients(centres)).argmax(axis=0)
    members = np.unique(nearest)[:, None] == nearest
    if len(members) < 2:
        return None
    products = sample.design.row_products(space.metric)
    lengths = products.diagonal()
    totals = members @ np.sqrt(np.maximum(lengths + lengths[:, None] - 2 * products, 0))
    sizes = members.sum(axis=1, keepdims=True)
    peers = (members * (sizes - 1)).sum(axis=0)
    own = (members * totals).sum(axis=0) / np.maximum(peers, 1)
    other = np.where(members, np.inf, totals / sizes).min(axis=0)
    return float(np.mean((peers > 0) * (other - own) / np.maximum(own, other).clip(1e-300)))


def _warnings(converged: bool, silhouette: float | None, space: Space) -> list[Notice]:
    warnings = []
    if not converged:
        fix = moving("raise", "iterations", opens=True)
        warnings.append(
            Notice("not_converged", f"The centres were still moving. {fix}.", remedies=[fix])
        )
    # Texts are all far from each other, so their silhouette is always small.
    if silhouette is not None and silhouette < WEAK_SILHOUETTE and not space.spherical:
        detail = f"The clusters overlap a great deal (a silhouette of {silhouette:.2f})."
        warnings.append(Notice("weak_clusters", f"{detail} The rows may have no natural groups."))
    return warnings
