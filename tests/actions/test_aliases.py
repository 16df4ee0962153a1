"""What aliases and limits keep: in memory, in the database and in a backup."""

from contextlib import closing
from dataclasses import replace

import pytest

from service.actions import aliases, backups, datasets, imports, keys, models, predictions
from service.actions.backend import Backend
from service.errors import NotFoundError
from service.settings import Settings
from service.store import aliases as stored
from service.store import reach
from service.store.resources import Paging
from service.store.schema import migrate
from tests.actions.test_backups import upload
from tests.export.documents import trained


@pytest.fixture
def churn(backend):
    """Nothing here predicts, so any model with a threshold will do."""
    return imports.import_model(backend, replace(trained("line")[0], threshold=0.5), "churn").id


def thresholds(backend, alias):
    return [move.threshold for move in aliases.history(backend, "churn", alias, Paging()).items]


def test_a_threshold_takes_no_second_model_and_no_work_per_request(backend, churn):
    aliases.move(backend, "churn", "live", "key", 1, 0.3)
    live, plain = (predictions.serve(backend, ref) for ref in ("churn@live", "churn"))
    assert (live.model.threshold, plain.model.threshold) == (0.3, 0.5)
    assert predictions.serve(backend, "churn@live") is live
    assert live.model.attribution is plain.model.attribution
    assert backend.cache.loaded.ids() == [churn]
    backend.cache.loaded.make_room(2**40)
    assert backend.cache.loaded.peek(churn, 0.3) is None
    assert predictions.serve(backend, "churn@live").model.threshold == 0.3


def test_a_limited_request_drops_no_other_model_from_memory(backend, churn):
    predictions.serve(backend, "churn")
    with reach.limited_to(frozenset(["other"])):
        backend.cache.drop_deleted()
        with pytest.raises(NotFoundError):
            predictions.serve(backend, "churn")
    assert backend.cache.loaded.ids() == [churn]


def test_histories_are_bounded_by_alias_and_by_name(backend, churn, monkeypatch):
    monkeypatch.setattr(stored, "MAX_MOVES_PER_ALIAS", 2)
    monkeypatch.setattr(stored, "MAX_MOVES_PER_NAME", 3)
    aliases.move(backend, "churn", "live", "key", 1, 0.9)
    for threshold in (0.1, 0.2, 0.3, 0.4):
        aliases.move(backend, "churn", "busy", "key", 1, threshold)
    assert (thresholds(backend, "busy"), thresholds(backend, "live")) == ([0.4, 0.3], [0.9])
    aliases.move(backend, "churn", "third", "key", 1)
    assert thresholds(backend, "live") == []


def test_a_backup_holds_thresholds_moves_limits_and_owners(backend, churn, tmp_path_factory):
    for threshold in (0.2, 0.3):
        aliases.move(backend, "churn", "live", "key", 1, threshold)
    _, secret = keys.create(backend, "write", models=["churn"])
    upload(backend)
    imports.import_model(backend, trained("line")[0], "other")
    with reach.limited_to(frozenset(["churn"])):
        own = upload(backend)
    backups.back_up(backend, backup := tmp_path_factory.mktemp("backups") / "monday")
    restored = Backend(Settings(data_dir=tmp_path_factory.mktemp("restored")))
    with closing(restored.database):
        migrate(restored.database)
        backups.restore(restored, backup)
        with reach.limited_to(keys.authorize(restored, secret, "write").models):
            assert aliases.get(restored, "churn", "live").threshold == 0.3
            assert thresholds(restored, "live") == [0.3, 0.2]
            assert [each.id for each in datasets.page(restored, Paging()).items] == [own]
            assert [each.id for each in models.page(restored, Paging()).items] == [churn]
