"""The models that a process holds, and what a delete does to those who are reading them."""

from contextlib import closing, contextmanager

import pytest
from sqlalchemy import event

from service.actions import imports, models, plots, predictions
from service.actions.backend import Backend
from service.actions.loaded import LoadedModels
from service.errors import NotFoundError
from service.store import resources
from service.store.resources import Paging
from tests.export.documents import trained


def add(backend, name=None):
    return imports.import_model(backend, trained("line")[0], name).id


@pytest.fixture
def elsewhere(backend):
    """Stands for another process."""
    other = Backend(backend.settings)
    with closing(other.database):
        yield other


@contextmanager
def after_first_finding(backend, column, act):
    """Acts once a model has been found, just before the next statement that reads the column."""
    found, pending = [], [act]

    def intervene(_connection, _cursor, statement, *_):
        if found and f"models.{column}" in statement and pending:
            pending.pop()()
        found.extend([statement] if "FROM models" in statement else [])

    event.listen(backend.database.engine, "before_cursor_execute", intervene)
    yield
    assert not pending


def test_the_models_unused_for_longest_make_room(backend):
    first, second, third = (add(backend) for _ in range(3))
    size = predictions.serve(backend, first).bytes
    backend.cache.loaded = LoadedModels(2 * size)
    for model in (first, second, first, third):
        predictions.serve(backend, model)
    assert backend.cache.loaded.ids() == [first, third]


def test_every_process_drops_a_deleted_model(backend, elsewhere):
    gone, kept = add(backend), add(backend)
    for each in (backend, elsewhere):
        predictions.serve(each, gone)
        predictions.serve(each, kept)
    models.delete(elsewhere, gone)
    predictions.serve(backend, kept)
    assert backend.cache.loaded.ids() == elsewhere.cache.loaded.ids() == [kept]


@pytest.mark.parametrize("column", ["outline", "history"])
def test_a_model_deleted_during_its_first_use_is_not_found(backend, elsewhere, column):
    model = add(backend)
    deleting = after_first_finding(backend, column, lambda: models.delete(elsewhere, model))
    with deleting, pytest.raises(NotFoundError):
        plots.subject(backend, model)


def test_a_name_falls_back_when_its_newest_version_is_deleted_meanwhile(backend, elsewhere):
    older, newer = add(backend, "m"), add(backend, "m")
    with after_first_finding(backend, "outline", lambda: models.delete(elsewhere, newer)):
        assert predictions.serve(backend, "m").id == older


def test_a_document_is_whole_after_going_in_pieces(backend, monkeypatch):
    monkeypatch.setattr("service.store.documents.PIECE_BYTES", 101)
    monkeypatch.setattr("service.store.documents.LARGE_TABLE_BYTES", 1)
    served = predictions.serve(backend, add(backend))
    assert served.model.theta.tolist() == trained("line")[0].theta.tolist()


def test_a_page_of_large_records_ends_early(backend, monkeypatch):
    ids = [add(backend) for _ in range(3)]
    monkeypatch.setattr(resources, "MAX_PAGE_CHARACTERS", 10)
    first = models.page(backend, Paging())
    second = models.page(backend, Paging(cursor=first.cursor))
    last = models.page(backend, Paging(cursor=second.cursor))
    assert [[m.id for m in page.items] for page in (last, second, first)] == [[id] for id in ids]
    assert last.cursor is None
