"""Kept scores. A bare name stands for all its versions, and any other ref for one model."""

from dataclasses import asdict, replace
from hashlib import sha256
from itertools import chain
from typing import Any

import orjson

from service.actions.backend import Backend
from service.errors import NotFoundError, StorageFullError, UnavailableError
from service.evaluation.segments import brief
from service.notices import Notice
from service.store import models, resources, scores
from service.store.database import Session
from service.store.records import ID
from service.store.records.scores import ScoreRecord
from service.store.resources import Page, Paging

OPTIONS = ("threshold", "weights", "counts")
MAX_KEPT_WARNINGS = 20


def keep(backend: Backend, result: dict[str, Any]) -> dict[str, Any]:
    """Gives the result with its id. If the database takes no writes, it is still an answer."""
    asked = {key: result[key] for key in ("dataset", *OPTIONS) if key in result}
    warnings = [asdict(replace(each, rows=())) for each in result["warnings"][:MAX_KEPT_WARNINGS]]
    figures = {"metrics": brief(result["metrics"]), "calibration": result["calibration"]}
    try:
        with backend.database.writing() as session:
            model = models.get(session, result["model"], lock=True)
            kept = asked | figures | {"warnings": warnings}
            record = scores.keep(session, model, _fingerprint(result), kept)
    except (StorageFullError, UnavailableError) as error:
        notice = Notice("not_saved", f"This score was not kept. {error.detail}")
        return result | {"warnings": [*result["warnings"], notice]}
    return result | {"id": record.id}


def page(backend: Backend, ref: str, paging: Paging) -> Page[ScoreRecord]:
    with backend.database.reading() as session:
        return resources.page(session, ScoreRecord, paging, **_owner(session, ref))


def get(backend: Backend, ref: str, score_id: str) -> ScoreRecord:
    with backend.database.reading() as session:
        return _get(session, ref, score_id)


def delete(backend: Backend, ref: str, score_id: str) -> None:
    backend.database.freeing(
        lambda session: resources.remove(session, _get(session, ref, score_id))
    )


def _fingerprint(result: dict[str, Any]) -> str:
    """By the figures and not the dataset's id, since a script may upload the same file each time.

    Their last digits are left out, as those can differ from one machine to another.
    """
    figures = [each for each in result["metrics"].values() if isinstance(each, int | float)]
    figures += chain.from_iterable(result["calibration"].values())
    options = [result.get(key) for key in OPTIONS]
    return sha256(orjson.dumps([options, [f"{each:.10g}" for each in figures]])).hexdigest()


def _get(session: Session, ref: str, score_id: str) -> ScoreRecord:
    owner = _owner(session, ref) | {"id": score_id}
    if ID.fullmatch(score_id) and (record := resources.find(session, ScoreRecord, **owner)):
        return record
    detail = f"{ref!r} has no score {score_id!r}. GET /v1/models/{ref}/scores lists them."
    raise NotFoundError("not_found", detail)


def _owner(session: Session, ref: str) -> dict[str, Any]:
    model = models.get(session, ref)
    return {"name": ref} if ref == model.name else {"model_id": model.id}
