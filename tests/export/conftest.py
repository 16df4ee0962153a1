from functools import partial

import pytest

from service.export import DIALECTS
from tests.export.runtimes import run_onnx, run_sql
from tests.export.tables import assert_same


@pytest.fixture(scope="module")
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["onnx", *DIALECTS])
def form(request):
    return request.param


@pytest.fixture
def run(form, request):
    if form == "onnx":
        return run_onnx
    return partial(run_sql, form, form == "postgres" and request.getfixturevalue("postgres_url"))


@pytest.fixture
def agrees(run):
    return lambda model, rows: assert_same(model, rows, *run(model, rows))
