"""Models as people look for them: by name, with their aliases and what they were made from."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from service.actions.backend import Backend
from service.store import aliases, catalogue, lineage, resources
from service.store.aliases import Alias
from service.store.records import ModelRecord
from service.store.records.aliases import MoveRecord
from service.store.resources import Page, Paging

# In a list to choose from.
MAX_CHOICES = 200
MAX_REMEMBERED_VERDICTS = 10_000


class Entry(NamedTuple):
    model: ModelRecord
    verdict: str | None
    # Of its name, whichever version they point at.
    aliases: Sequence[Alias]
    versions: int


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


def entries(backend: Backend, models: Sequence[ModelRecord]) -> list[Entry]:
    names = list({model.name for model in models if model.name})
    with backend.database.reading() as session:
        counts = catalogue.version_counts(session, names)
        named = catalogue.aliases_of(session, names)
    return [
        Entry(
            model,
            _verdict(backend, model.id),
            [alias for alias in named if alias.name == model.name],
            counts.get(model.name, 1),
        )
        for model in models
    ]


def newest(backend: Backend, paging: Paging) -> Page[ModelRecord]:
    with backend.database.reading() as session:
        return catalogue.newest(session, paging)


def versions(backend: Backend, name: str) -> list[int]:
    """The newest first."""
    with backend.database.reading() as session:
        return catalogue.versions(session, name, MAX_CHOICES)


def moves(backend: Backend, name: str, paging: Paging) -> Page[MoveRecord]:
    """Of all the name's aliases, removed ones too."""
    with backend.database.reading() as session:
        return resources.page(session, MoveRecord, paging, name=name)


def last_moves(backend: Backend, named: Sequence[Alias]) -> dict[str, MoveRecord | None]:
    with backend.database.reading() as session:
        return {each.alias: catalogue.last_move(session, each.name, each.alias) for each in named}


def datasets(backend: Backend, ids: Sequence[str] | None = None) -> Sequence[Any]:
    with backend.database.reading() as session:
        return catalogue.datasets(session, len(ids) if ids else MAX_CHOICES, ids)


@lru_cache(MAX_REMEMBERED_VERDICTS)
def _verdict(backend: Backend, model_id: str) -> str | None:
    """It never changes, and to find it the database parses the model's whole document."""
    with backend.database.reading() as session:
        return catalogue.verdict(session, model_id)
