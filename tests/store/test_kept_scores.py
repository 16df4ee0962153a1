from contextlib import closing

from sqlalchemy import select

from service.store import copying, resources, scores
from service.store.database import Database
from service.store.records import ModelRecord, new_id
from service.store.records.scores import ScoreRecord
from service.store.schema import migrate


def kept(database):
    with database.reading() as session:
        return [*session.scalars(select(ScoreRecord.fingerprint).order_by(ScoreRecord.serial))]


def test_the_newest_stay_are_copied_and_go_with_their_model(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(scores, "MAX_SCORES_PER_MODEL", 2)
    with backend.database.writing() as session:
        quiet, busy = (
            resources.add(
                session, ModelRecord(id=new_id("model"), outline={}, description={}, document={})
            )
            for _ in range(2)
        )
        for model, fingerprint in zip([quiet, *[busy] * 4], "abcdc", strict=True):
            scores.keep(session, model, fingerprint, {})
    assert kept(backend.database) == [*"acd"]

    with closing(Database(f"sqlite:///{tmp_path}/copy.db", tmp_path)) as copy:
        migrate(copy)
        with backend.database.snapshot() as source, copy.writing() as target:
            copying.replace_rows(source, target)
        assert kept(copy) == [*"acd"]

    with backend.database.writing() as session:
        resources.remove(session, busy)
    assert kept(backend.database) == ["a"]
