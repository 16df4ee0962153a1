"""A model's kept scores, of which only the newest stay."""

from sqlalchemy import delete, select

from service.store import resources
from service.store.database import Session
from service.store.records import Document, ModelRecord, new_id
from service.store.records.scores import ScoreRecord

MAX_SCORES_PER_MODEL = 1000


def keep(session: Session, model: ModelRecord, fingerprint: str, result: Document) -> ScoreRecord:
    """The model must be locked. A score that is there already keeps its id and its time."""
    if known := resources.find(session, ScoreRecord, model_id=model.id, fingerprint=fingerprint):
        known.result = result
        return known
    record = ScoreRecord(id=new_id("score"), fingerprint=fingerprint, result=result)
    record.model_id, record.name, record.version = model.id, model.name, model.version
    resources.add(session, record)
    own = select(ScoreRecord.serial).filter_by(model_id=model.id)
    oldest = own.order_by(ScoreRecord.serial.desc()).offset(MAX_SCORES_PER_MODEL)
    session.execute(delete(ScoreRecord).where(ScoreRecord.serial.in_(oldest)))
    return record
