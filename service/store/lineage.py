"""What a model was trained on."""

from service.store.database import Session
from service.store.records import ModelRecord


def datasets_of(session: Session, model: ModelRecord) -> list[str]:
    """The ids of the datasets that it learned from, in order. They may have been deleted since."""
    return list(model.outline.get("datasets") or filter(None, [model.dataset_id]))
