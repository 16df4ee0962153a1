"""Real services and real databases.

api        a running service on SQLite, shared by the tests of one file
each_api   the same, and then another on Postgres
start      starts a service of the test's own: start("--no-worker", THETA_X=...)
database   the settings for an empty database of each kind: start(**database)
backend    a migrated Backend on each kind, for calling actions in this process
"""

import os
import re
from contextlib import ExitStack, closing

import pytest

from tests.postgres import Postgres, find_binaries
from tests.running import Service

DATABASES = ["sqlite", "postgres"]
DEFAULTS = {"THETA_LOG_LEVEL": "debug", "THETA_WEB_PROCESSES": 2}

# `pytest -m quick` runs the tests of these folders, less the slow ones and those that need more
# than the shared service.
QUICK_FOLDERS = re.compile("api|descent|evaluation|export|families|features|model|table|training")
SLOW_FILES = re.compile("table/formats/|test_(extreme_options|files|limits|plots|text).py")
SLOW_FIXTURES = {"dask", "postgres", "postgres_api", "s3", "start"}


def pytest_xdist_auto_num_workers(config):
    """Most tests wait more than they compute. A single file runs in this process."""
    return 0 if len(config.args) == 1 and ".py" in config.args[0] else 3


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in items:
        # A fixture such as `database` asks for the one that its parameter names.
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        needs = {*item.fixturenames, *(each for each in parameters if isinstance(each, str))}
        is_light = needs.isdisjoint(SLOW_FIXTURES) and not SLOW_FILES.search(item.path.as_posix())
        if is_light and QUICK_FOLDERS.fullmatch(item.nodeid.split("/")[1]):
            item.add_marker("quick")


@pytest.fixture(scope="session")
def require():
    """Skips a test that lacks a program, except in CI, where it fails."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
        return found

    return check


@pytest.fixture(scope="session")
def postgres(require):
    require(find_binaries(), "Postgres")
    with Postgres() as server:
        yield server


@pytest.fixture(params=DATABASES)
def database(request):
    if request.param == "sqlite":
        return {}
    return {"THETA_DATABASE_URL": request.getfixturevalue("postgres").new_database()}


# Which files share a process varies from run to run, so no file may see what another has stored.
@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("api"), **DEFAULTS) as service:
        yield service


@pytest.fixture(scope="module")
def postgres_api(tmp_path_factory, postgres):
    settings = DEFAULTS | {"THETA_DATABASE_URL": postgres.new_database()}
    with Service(tmp_path_factory.mktemp("api"), **settings) as service:
        yield service


@pytest.fixture(params=["api", "postgres_api"], ids=DATABASES)
def each_api(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def start(tmp_path):
    with ExitStack() as services:
        homes = (tmp_path / f"service-{number}" for number in range(100))
        yield lambda *arguments, **settings: services.enter_context(
            Service(next(homes), *arguments, **DEFAULTS | settings)
        )


@pytest.fixture
def backend(tmp_path, database):
    from service.actions.backend import Backend
    from service.settings import Settings
    from service.store.schema import migrate

    backend = Backend(Settings.from_environment({"THETA_DATA_DIR": str(tmp_path), **database}))
    with closing(backend.database):
        migrate(backend.database)
        yield backend
