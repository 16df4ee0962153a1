"""What a model was trained on, and with which options."""

from collections.abc import Sequence

from sqlalchemy import select

from service.store.database import Session
from service.store.json_fields import Searchable
from service.store.records import Document, ModelRecord


def note_datasets(draft: ModelRecord, dataset_ids: Sequence[str]) -> None:
    draft.dataset_id = dataset_ids[0]
    draft.outline = draft.description = draft.outline | {"datasets": list(dataset_ids)}


def dataset_ids(model: ModelRecord) -> list[str]:
    """A model from 0.1.0 has only its one `dataset_id`, and an imported one has none."""
    return list(model.outline.get("datasets") or filter(None, [model.dataset_id]))


def options_of(session: Session, model_id: str) -> Document | None:
    """Those of the job that made it, even if that has been deleted. None for an import."""
    # Postgres cannot pick a part from a document in which a name holds a null character.
    history = session.scalar(select(ModelRecord.history).where(ModelRecord.id == model_id))
    return history.get("options") if history else None


def convergence(session: Session, model_ids: Sequence[str]) -> dict[str, bool]:
    """For those of the models that are still there, whether the fit converged."""
    query = select(ModelRecord.id, Searchable(ModelRecord.outline)["converged"].as_boolean())
    return {
        id: bool(did) for id, did in session.execute(query.where(ModelRecord.id.in_(model_ids)))
    }
