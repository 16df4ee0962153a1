"""Stored models, their versions and their aliases."""

from collections.abc import Sequence

from service.actions.backend import Backend
from service.errors import ConflictError, InvalidInputError, NotFoundError
from service.model import Model
from service.model.document import to_document
from service.notices import quoted
from service.store import documents, models, resources, revision
from service.store.database import Session
from service.store.records import ID, ModelRecord, new_id
from service.store.resources import Page, Paging


def draft(model: Model, name: str | None) -> ModelRecord:
    document = documents.storable(to_document(model))
    record = ModelRecord(id=new_id("model"), name=name, document=document)
    # Replies take the bulky fields from the document, so they are stored once.
    record.outline = record.description = model.outline()
    return record


def add(session: Session, record: ModelRecord) -> None:
    """Stores a draft. Beyond version 1, call `wait_for_caches` before telling anyone of it."""
    record.version = models.next_version(session, record.name) if record.name else None
    documents.add(session, record)
    if (record.version or 0) > 1:
        revision.advance(session)


def get(backend: Backend, ref: str) -> ModelRecord:
    with backend.database.reading() as session:
        return models.get(session, ref)


def page(backend: Backend, paging: Paging, **equal: object) -> Page[ModelRecord]:
    with backend.database.reading() as session:
        return resources.page(session, ModelRecord, paging, ModelRecord.description, **equal)


def delete(backend: Backend, ref: str) -> None:
    if not (ID.fullmatch(ref) or models.VERSION.fullmatch(ref.partition("@")[2])):
        raise InvalidInputError(
            "inexact_reference",
            f"{ref!r} may mean another model by the time of a retry. Delete by id or name@version.",
        )
    with backend.cache.changing() as session:
        record = models.get(session, ref, lock=True)
        named = models.aliases(session, record.name) if record.name else ()
        if pointing := [alias for alias, model in named if model.id == record.id]:
            raise ConflictError(
                "model_in_use",
                f"Aliases point at this model: {quoted(pointing)}. Move or delete them first.",
            )
        resources.remove(session, record)
    backend.cache.loaded.drop([record.id])


def aliases(backend: Backend, name: str) -> Sequence[tuple[str, ModelRecord]]:
    with backend.database.reading() as session:
        models.get(session, _plain(name))
        return models.aliases(session, name)


def get_alias(backend: Backend, name: str, alias: str) -> ModelRecord:
    return get(backend, _alias_ref(name, alias))


def set_alias(backend: Backend, name: str, alias: str, version: int) -> ModelRecord:
    _alias_ref(name, alias)
    with backend.cache.changing() as session:
        record = models.get(session, f"{name}@{version}", lock=True)
        models.set_alias(session, alias, record)
    return record


def delete_alias(backend: Backend, name: str, alias: str) -> None:
    with backend.cache.changing() as session:
        models.get(session, _alias_ref(name, alias))
        models.remove_alias(session, name, alias)


def is_name(text: str) -> bool:
    return bool(models.NAME.fullmatch(text)) and not ID.fullmatch(text)


def _plain(name: str) -> str:
    if not is_name(name):
        raise NotFoundError("not_found", f"Aliases belong to a name, and {name!r} is not one.")
    return name


def _alias_ref(name: str, alias: str) -> str:
    if not models.ALIAS.fullmatch(alias):
        raise InvalidInputError(
            "invalid_alias",
            f"{alias!r} cannot be an alias: use a letter, then up to 63 letters, digits and ._-",
        )
    return f"{_plain(name)}@{alias}"
