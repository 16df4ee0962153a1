"""Short runs of the chaos script and the soak, and lists of many jobs and models."""

from contextlib import closing
from functools import partial
from itertools import product

from sqlalchemy import event, text

from benchmarks import chaos, soak
from service.actions import jobs, models
from service.actions.backend import Backend
from service.settings import Settings
from service.store.resources import Paging
from tests.running import ok

MANY = 100_000
NUMBERS = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {MANY})"
FILL = (
    f"""{NUMBERS}
    INSERT INTO jobs (id, created_at, state, dataset_id, attempt, lapses, options)
    SELECT 'job_' || i, created_at, state, dataset_id, attempt, lapses, options FROM n, jobs""",
    f"""{NUMBERS}
    INSERT INTO models (id, created_at, name, version, outline, description, document)
    SELECT 'model_' || i, created_at, 'many', i, '{{}}', '{{}}', '{{}}' FROM n, models""",
)


def test_all_that_was_acknowledged_survives_random_kills(start, database):
    service = start(**chaos.SETTINGS, **database)
    figures = chaos.run(service, postgres=None, kills=8, seconds=30, seed=1)
    assert figures["kills"] > 1
    assert figures["datasets acknowledged"] > 0


def test_mixed_load_on_64_connections_meets_no_error(start, database):
    done, _ = soak.run(start(**database), seconds=3)
    assert done["requests"] > soak.CONNECTIONS


def work_of(backend, action):
    """What the action's queries take: SQLite's instructions, or the rows that Postgres handles."""
    queries, engine = [], backend.database.engine

    def note(_connection, _cursor, statement, parameters, *_):
        queries.append((statement, parameters))

    event.listen(engine, "before_cursor_execute", note)
    action()
    event.remove(engine, "before_cursor_execute", note)
    assert queries
    count = instructions if backend.database.is_sqlite else rows_handled
    with closing(engine.raw_connection()) as pooled:
        return sum(count(pooled.driver_connection, *query) for query in queries)


def instructions(connection, statement, parameters):
    steps = []
    connection.set_progress_handler(lambda: steps.append(1), 1)
    connection.execute(statement, parameters).fetchall()
    connection.set_progress_handler(None, 1)
    return len(steps)


def rows_handled(connection, statement, parameters):
    def rows(node):
        own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
        return own + sum(map(rows, node.get("Plans", ())))

    explain = f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}"
    return rows(connection.execute(explain, parameters).fetchone()[0][0]["Plan"])


def test_a_list_of_100000_jobs_or_models_reads_little_more_than_its_page(start, database):
    service = start(**database)
    service.fit(name="oldest")
    settings = {"THETA_DATA_DIR": str(service.home / "theta-data"), **database}
    backend = Backend(Settings.from_environment(settings))
    with closing(backend.database):
        with backend.database.writing() as session:
            for statement in FILL:
                session.execute(text(statement))
            if not backend.database.is_sqlite:
                session.execute(text("ANALYZE"))  # As autovacuum soon would.
        for page, filters in {
            jobs.page: [{}, {"state": "succeeded"}, {"state": "failed"}],
            models.page: [{}, {"name": "many"}, {"name": "oldest"}],
        }.items():
            for only, paging in product(filters, [Paging(), Paging(cursor=100)]):
                assert work_of(backend, partial(page, backend, paging, **only)) < MANY / 10, only
    assert ok(service.get("/v1/models?name=many"))["items"][0]["version"] == MANY
    assert service.fit()["converged"]
