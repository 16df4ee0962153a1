"""What sets each cluster apart from the rest."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from service.blocks import Floats
from service.descent.kmeans import Space
from service.features.distances import Centres
from service.model.clusters import MAX_TRAITS, MAX_WORDS, Clusters


def describe_clusters(
    view: Centres, space: Space, sums: Floats, evidence: Sequence[Mapping[str, Any]]
) -> Clusters:
    """`sums` has each cluster's sum of rows, whose first entry is its weight."""
    overall = sums.sum(axis=0) / sums[:, 0].sum()
    descriptions = []
    for index, total in enumerate(sums):
        size = float(total[0])
        mean = total / size if size else overall
        descriptions.append(
            {
                "cluster": index,
                "size": int(size) if size.is_integer() else size,
                "share": size / float(sums[:, 0].sum()),
                "traits": _traits(view, space, mean, overall),
                "words": view.plan.top_words(mean - overall, MAX_WORDS),
            }
        )
    return Clusters(space.metric.tolist(), descriptions, evidence)


def _traits(view: Centres, space: Space, mean: Floats, overall: Floats) -> list[dict[str, Any]]:
    """The numbers on which a cluster is farthest from the rest, and the levels it is rich in."""
    gaps = view.standing_out((mean - overall) * np.sqrt(space.metric))
    own, usual = view.report(mean).tolist(), view.report(overall).tolist()
    return [
        {"term": view.plan.names[i], "mean": own[i], "overall": usual[i]}
        for i in np.argsort(-gaps)[:MAX_TRAITS].tolist()
        if gaps[i] > 0
    ]
