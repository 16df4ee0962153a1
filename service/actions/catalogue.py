"""Models as people look for them: by name, with their aliases and what they were made from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from service.actions.backend import Backend
from service.store import aliases, catalogue, lineage
from service.store.aliases import Alias
from service.store.records import ModelRecord


class Ties(NamedTuple):
    """Only what still exists, and the key can reach."""

    aliases: Sequence[Alias]
    job_id: str | None
    datasets: Sequence[Any]
    lost_datasets: int
    # The latest of its name.
    newest: int | None


def ties(backend: Backend, model: ModelRecord) -> Ties:
    ids, name = lineage.dataset_ids(model), model.name
    with backend.database.reading() as session:
        named = aliases.of_name(session, name) if name else ()
        newest = catalogue.versions(session, name, 1) if name else ()
        has_job = model.job_id and catalogue.has_job(session, model.job_id)
        datasets = catalogue.datasets(session, len(ids), ids)
    return Ties(
        [alias for alias in named if alias.model == model.id],
        model.job_id if has_job else None,
        sorted(datasets, key=lambda dataset: ids.index(dataset.id)),
        len(set(ids)) - len(datasets),
        next(iter(newest), None),
    )
