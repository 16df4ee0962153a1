"""The counts of live requests, through a kill, a stop, an outage and a backup."""

from contextlib import closing

import pytest

from service.actions import backups, drift, imports, predictions
from service.actions.backend import Backend
from service.errors import UnavailableError
from service.model import PredictOptions
from service.settings import Settings
from service.store.schema import migrate
from tests.api.test_drift import SHIFTED, TABLE
from tests.fitting import fit
from tests.postgres import Postgres
from tests.running import ok, until

ROWS = SHIFTED[:40].to_dict("records")
PATH = "/v1/models/watched/drift"


def predict_each(service):
    for row in ROWS:
        service.predict("watched", [row])


def test_counts_outlast_a_kill_and_a_stop(start):
    service = start()
    service.fit(TABLE.to_csv(index=False), name="watched")
    predict_each(service)
    # Asking for the drift would save the counts. The gauge only reads what was saved unasked.
    until(lambda: 'theta_drift_rows{model="watched@1"} 40.0' in service.get("/metrics").text)
    service.kill()
    found = ok(service.start().get(PATH))
    assert (found["rows"], found["drifted"]) == (40, True)

    predict_each(service)
    service.server.terminate()
    service.server.wait(90)
    assert ok(service.start().get(PATH))["rows"] == 80


def opened(home, **settings):
    backend = Backend(Settings.from_environment({"THETA_DATA_DIR": str(home), **settings}))
    migrate(backend.database)
    return backend


def predict(served):
    return served.predict(served.reader.read(ROWS), PredictOptions())


def watched(backend):
    """A loaded model that has predicted the rows."""
    imports.import_model(backend, fit(TABLE), "watched")
    served = predictions.serve(backend, "watched")
    predict(served)
    return served


def report(backend):
    return drift.of_requests(backend, "watched", None).report.to_json()


def test_counts_wait_out_an_outage_and_are_saved_once(postgres, tmp_path):
    with Postgres() as server:
        backend = opened(tmp_path, THETA_DATABASE_URL=server.url())
        with closing(backend.database):
            served = watched(backend)
            server.stop()
            for _ in range(2):
                predict(served)
                with pytest.raises(UnavailableError):
                    backend.recorder.flush()
            server.start()
            backend.recorder.flush()
            assert report(backend)["rows"] == 120


def test_counts_are_backed_up(backend, tmp_path_factory):
    watched(backend)
    backend.recorder.flush()
    backups.back_up(backend, backup := tmp_path_factory.mktemp("backups") / "monday")
    restored = opened(tmp_path_factory.mktemp("restored"))
    with closing(restored.database):
        backups.restore(restored, backup)
        assert report(restored)["rows"] == 40
        assert report(restored) == report(backend)


def test_rows_that_are_tried_out_are_not_counted(backend):
    served = watched(backend)
    tried = served.predict_uncounted(ROWS, PredictOptions())
    backend.recorder.flush()
    assert report(backend)["rows"] == 40
    counted = predict(served)
    assert list(tried.predictions) == list(counted.predictions)
