"""Stored models and their versions."""

from service.actions.backend import Backend
from service.errors import ConflictError, InvalidInputError
from service.model import Model
from service.model.document import to_document
from service.model.packing import packed
from service.notices import quoted
from service.store import aliases, documents, models, resources, revision
from service.store.database import Session
from service.store.records import ID, ModelRecord, new_id
from service.store.resources import Page, Paging


def draft(model: Model, name: str | None) -> ModelRecord:
    document = documents.storable(to_document(model, packed))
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
        if name := models.get(session, ref).name:
            models.lock_name(session, name)
        record = models.get(session, ref, lock=True)
        named = aliases.of_name(session, name) if name else ()
        if pointing := [each.alias for each in named if each.model == record.id]:
            raise ConflictError(
                "model_in_use",
                f"Aliases point at this model: {quoted(pointing)}. Move or delete them first.",
            )
        resources.remove(session, record)
        if name and not models.find(session, name, False, ModelRecord.description):
            aliases.forget_moves(session, name)
    backend.cache.loaded.drop([record.id])


def is_name(text: str) -> bool:
    return bool(models.NAME.fullmatch(text)) and not ID.fullmatch(text)
