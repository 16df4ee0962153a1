"""Short runs of the chaos script and the soak, and lists of many jobs and models."""

import time

from sqlalchemy import text

from benchmarks import chaos, soak
from service.store.database import Database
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


def quickest(service, path):
    times = []
    for _ in range(5):
        began = time.perf_counter()
        ok(service.get(path))
        times.append(time.perf_counter() - began)
    return min(times)


def test_lists_stay_quick_with_100000_jobs_and_models(start, database):
    service = start(**database)
    service.fit(name="oldest")
    store = Database(database.get("THETA_DATABASE_URL"), service.home / "theta-data")
    with store.writing() as session:
        for statement in FILL:
            session.execute(text(statement))
    store.close()
    assert ok(service.get("/v1/models?name=many"))["items"][0]["version"] == MANY
    for kind, queries in {
        "jobs": ["", "cursor=100", "state=succeeded", "state=failed"],
        "models": ["", "cursor=100", "name=many", "name=oldest"],
    }.items():
        for query in queries:
            assert quickest(service, f"/v1/{kind}?{query}") < 0.5, (kind, query)
    assert service.fit(wait=30)["converged"]
