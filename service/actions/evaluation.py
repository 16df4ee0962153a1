"""How good a stored model is, alone or beside another."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from service.actions import datasets, predictions, scores
from service.actions.backend import Backend
from service.actions.serving import ServedModel
from service.errors import NotFoundError
from service.evaluation import comparison, scoring
from service.evaluation.drift.report import Report
from service.evaluation.drift.tables import tally_of
from service.evaluation.labelled import Labelled
from service.evaluation.scored import weighting_for
from service.model.rows import Weighting
from service.notices import Notice
from service.store import lineage, models, resources
from service.store.records import DatasetRecord

# Two uploads that agree in all of these hold the same table.
LIKENESS = ("rows", "columns", "preview")


def diagnosis(backend: Backend, ref: str) -> Mapping[str, Any]:
    if (found := predictions.serve(backend, ref).model.diagnosis) is None:
        raise NotFoundError(
            "not_validated",
            "This model has no diagnosis, because its job had validation 'none' or too few rows.",
        )
    return found


def thresholds(backend: Backend, ref: str) -> Mapping[str, Any]:
    if (found := predictions.serve(backend, ref).model.curves) is None:
        raise NotFoundError("no_threshold", "Only a model of two classes has a threshold.")
    return found


def score(
    backend: Backend,
    ref: str,
    dataset: str,
    threshold: float | None = None,
    by: str | None = None,
    save: bool = True,
    **weighing: str | None,
) -> dict[str, Any]:
    served, dataset = predictions.serve(backend, ref), datasets.get(backend, dataset).id
    with predictions.stored_rows(backend, dataset, served) as table:
        weighting = weighting_for([served.model], table.description, weighing)
        found = scoring.score(served.model, table, threshold, weighting, by)
        drift = _drift(served, table, weighting)
    found["warnings"] = [*_trained_on(backend, served, dataset), *drift, *found["warnings"]]
    heading = {"model": served.id, "name": served.name, "version": served.version}
    result = {"id": None, **heading, "dataset": dataset, **vars(weighting), **found}
    return scores.keep(backend, result) if save else result


def compare(
    backend: Backend,
    ref: str,
    against: str,
    dataset: str,
    level: float = comparison.DEFAULT_LEVEL,
    **weighing: str | None,
) -> dict[str, Any]:
    ours, theirs = (predictions.serve(backend, each) for each in (ref, against))
    dataset = datasets.get(backend, dataset).id
    with predictions.stored_rows(backend, dataset, ours, theirs) as table:
        weighting = weighting_for([ours.model, theirs.model], table.description, weighing)
        found = comparison.compare(ours.model, theirs.model, table, weighting, level)
        ours_noticed, theirs_noticed = (
            [*_drift(served, table, weighting), *noticed]
            for served, noticed in zip((ours, theirs), found.pop("warnings"), strict=True)
        )
    warnings = [
        *_trained_on(backend, ours, dataset),
        *(_trained_on(backend, theirs, dataset) if theirs.id != ours.id else ()),
        *(each if each in theirs_noticed else _only(ours, each) for each in ours_noticed),
        *(_only(theirs, each) for each in theirs_noticed if each not in ours_noticed),
    ]
    better = ours.id if found["ci_high"] < 0 else theirs.id if found["ci_low"] > 0 else None
    heading = {"model": ours.id, "against": theirs.id, "dataset": dataset, "better": better}
    return heading | found | vars(weighting) | {"warnings": warnings}


def _drift(served: ServedModel, table: Labelled, weighting: Weighting) -> list[Notice]:
    """These rows are not live requests, so they stay out of the model's counts."""
    if not served.watch:
        return []
    counter = served.watch.counter
    notice = Report(counter, tally_of(counter, table, weighting.counts, exact=False)).notice()
    return [notice] if notice else []


def _trained_on(backend: Backend, served: ServedModel, dataset_id: str) -> list[Notice]:
    with backend.database.reading() as session:
        learned = lineage.dataset_ids(models.get(session, served.id))

        def likeness(id: str) -> list[object] | None:
            record = resources.find(session, DatasetRecord, id=id)
            return [record.description[key] for key in LIKENESS] if record else None

        if dataset_id in learned:
            source = "this dataset"
        else:
            own = likeness(dataset_id)
            if not (copy := next((id for id in learned if own and likeness(id) == own), None)):
                return []
            source = f"{copy}, which holds the same table"
    detail = f"The model {_label(served)} trained on {source}, so it looks better than it is."
    return [Notice("trained_on_dataset", f"{detail} Use rows that it has not seen.")]


def _only(served: ServedModel, notice: Notice) -> Notice:
    return replace(notice, detail=f"For {_label(served)}: {notice.detail}")


def _label(served: ServedModel) -> str:
    return f"{served.name}@{served.version}" if served.name else served.id
