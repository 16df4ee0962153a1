"""A stored model against any table that has its features and its target."""

from dataclasses import replace
from typing import Any

from service.evaluation.calibration import Calibration
from service.evaluation.labelled import Labelled, labelled_blocks, labelled_chunks
from service.evaluation.scored import Scorer, target_of
from service.evaluation.segments import Segments
from service.families.metrics import thresholds
from service.families.metrics.ranking import MAX_EXACT_SCORES
from service.model.model import Model
from service.model.rows import UNWEIGHTED, Weighting

__all__ = ["Labelled", "labelled_blocks", "labelled_chunks", "score"]

MAX_RANKED_SCORES = 2**23
# What a ranking holds before it pools its scores, however many classes there are.
POOLED_SCORES = 2**18


def score(
    model: Model,
    dataset: Labelled,
    threshold: float | None = None,
    weighting: Weighting = UNWEIGHTED,
    by: str | None = None,
) -> dict[str, Any]:
    """The metrics of training and validation, calibration, warnings and any segments."""
    target = target_of(model)
    threshold = model.threshold_for(threshold)
    scorer, outputs = Scorer(model, dataset, weighting), target.family.outputs
    segments = Segments(dataset, by, target, threshold) if by else None
    calibration = None if model.threshold is not None else Calibration(target.family)
    # AUC holds a score for each row and class, so many classes are ranked in several passes.
    held = min(dataset.description.rows, max(MAX_EXACT_SCORES // outputs, POOLED_SCORES))
    step = max(MAX_RANKED_SCORES // held, 1)
    total = _evaluate(scorer, slice(step), calibration, segments)
    result = {"metrics": total.metrics(threshold), "warnings": scorer.warnings()}
    if outputs > step:
        aucs = [ranking.auc() for ranking in total.rankings]
        total = replace(total, rankings=())
        for first in range(step, outputs, step):
            aucs += [each.auc() for each in _evaluate(scorer, slice(first, first + step)).rankings]
        known = [auc for auc in aucs if auc is not None]
        result["metrics"]["auc"] = sum(known) / len(known) if known else None
    if calibration:
        result["calibration"] = calibration.curve()
    elif threshold is not None:
        curves = thresholds.curves(total.ranking, threshold)
        result["threshold"] = threshold
        result |= {name: curves[name] for name in ("calibration", "thresholds")}
    return result | ({"by": segments.name, "segments": segments.report()} if segments else {})


def _evaluate(
    scorer: Scorer,
    ranked: slice,
    calibration: Calibration | None = None,
    segments: Segments | None = None,
) -> Any:
    """One pass, which ranks only those classes."""
    target = scorer.target
    total: Any = None
    for part in scorer.parts:
        codes = segments.codes(part) if segments else None
        for scored in scorer.part(part):
            found: Any = target.family.evaluate(scored.block, scored.scores, target.baseline)
            if target.classes:
                found = replace(found, rankings=found.rankings[ranked])
            total = found if total is None else total + found
            if calibration:
                calibration.add(scored)
            if segments and codes is not None:
                segments.add(scored, codes[scored.rows - scorer.table.starts[part]])
    return total
