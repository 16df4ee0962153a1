"""Beyond memory and beyond one machine. docs/scale.md has the results.

    python -m benchmarks.scale [streamed] [kinds] [cluster] [--share 0.1]

`streamed` needs 30 GB of disk. A share makes every table that much shorter.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import large_files, scale_peers
from benchmarks.harness import best_time, curl, print_table, private_megabytes, service, watched
from benchmarks.large_files import costs, write
from service.blocks import Source
from service.blocks.cluster import MAX_SEEDS_PER_RUN, Cluster
from service.blocks.runners import CORES
from service.table.limits import batch_rows
from tests.elsewhere import Dask
from tests.running import kill

BUDGET = {"THETA_FIT_MEMORY_BYTES": 64 * 2**20}
PLAIN = {"l2": 0, "validation": "none"}
JOBS = {"Fit": PLAIN, "Validated fit": {}}
NEAR = 1e-3
KINDS = {
    large_files.mixed: {
        "Regression, validated": {"target": "x0", "exclude": ["shop", "grade"]},
        "Regression, 5 folds, l1": {
            "target": "x0",
            "exclude": ["shop", "grade"],
            "l1": "auto",
            "validation": {"folds": 5},
        },
        "Two classes, degree 2 of 6": {"features": large_files.NAMES[:6], "degree": 2},
        "Two classes, 1,000 levels": {"exclude": ["grade"], **PLAIN},
        "Four classes, validated": {"target": "grade", "exclude": ["shop"]},
        "Five clusters": {
            "target": None,
            "task": "clustering",
            "clusters": 5,
            "features": large_files.NAMES,
        },
    },
    large_files.texts: {"Text, validated": {"l2": 1}},
}


def upload(theta, file):
    return curl(theta, "/v1/datasets", "-X", "POST", "-T", file)["id"]


def fitted(theta, dataset, **options):
    job = theta.job(dataset, **options)
    while job["state"] in ("queued", "running"):
        job = curl(theta, f"/v1/jobs/{job['id']}?wait=600")
    return theta.model(job)


def streamed(folder, share):
    table = []
    for rows in (round(millions * 1e6 * share) for millions in (2, 6, 20)):
        file = write(folder / "numbers", large_files.numbers, rows)
        with service(**BUDGET) as theta:
            idle = sum(private_megabytes(theta.processes()))
            dataset, *sent = watched(theta.processes, partial(upload, theta, file))
            model, *plain = watched(theta.processes, partial(fitted, theta, dataset, **PLAIN))
            _, *usual = watched(theta.processes, partial(fitted, theta, dataset))
        seconds, peaks = zip(sent, plain, usual, strict=True)
        table.append([f"{rows:,}", *seconds, *(1e6 * s / rows for s in seconds), idle, max(peaks)])
    steps = ["Upload", "Fit", "Validated fit"]
    each = [f"{step}, s a million" for step in steps]
    print_table(["Rows", *(f"{step}, s" for step in steps), *each, "Idle MB", "Peak MB"], table)
    against_partial_fit(file, rows, model["theta"], *seconds[:2])


def against_partial_fit(file, rows, optimum, upload_seconds, fit_seconds):
    table = [["Theta, the fit", f"{rows:,}", fit_seconds, 0]]
    table.append(["Theta, upload and fit", f"{rows:,}", upload_seconds + fit_seconds, 0])
    for name, epochs, options in [("tuned", 1, scale_peers.TUNED), ("defaults", 3, {})]:
        points = list(scale_peers.partial_fits(file, epochs, **options))
        points = [*points[:9], *points[9:-1:10], points[-1]]
        least, *reached = costs(file, [optimum, *(point.theta for point in points)])
        gaps = [cost / least - 1 for cost in reached]
        near = next((index for index, gap in enumerate(gaps) if gap <= NEAR), None)
        for when, at in [("stopped within 0.1%", near), (f"after epoch {epochs}", -1)]:
            found = [None] * 3 if at is None else [f"{points[at].rows:,}", points[at][1], gaps[at]]
            table.append([f"partial_fit, {name}, {when}", *found])
    print_table(["", "Rows read", "Seconds", "Cost above the least"], table)


def kinds(folder, share):
    found = {}
    for piece, jobs in KINDS.items():
        for rows in (2e5, 8e5) if piece is large_files.texts else (1e6, 4e6):
            rows = max(round(rows * share, -5), 1e5)
            with service("--no-worker", **BUDGET) as theta:
                dataset = upload(theta, write(folder / "table", piece, int(rows)))
                for name, options in jobs.items():
                    figures = on_a_fresh_worker(theta, partial(fitted, theta, dataset, **options))
                    found.setdefault(name, [name]).extend([f"{rows:,.0f}", *figures])
    print_table(["Job", *["Rows", "Seconds", "Worker's peak MB"] * 2], list(found.values()))


def on_a_fresh_worker(theta, job):
    worker = theta.spawn("worker")
    theta.fit()
    _, seconds, peak = watched(worker.children, job)
    kill(worker)
    return seconds, peak


def cluster(folder, share):
    rows = round(4e6 * share)
    file = write(folder / "numbers", large_files.numbers, rows)
    with service() as theta:
        dataset = upload(theta, file)
        alone = {name: best_time(partial(fitted, theta, dataset, **o)) for name, o in JOBS.items()}
    one_thread = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(Path(__file__).parents[1])}
    with Dask(folder / "dask", environment=one_thread) as dask:
        with service(THETA_DASK_ADDRESS=dask.address) as theta:
            fit = partial(fitted, theta, upload(theta, file))
            optimum = fit(**PLAIN)["theta"]
            jobs = {name: measured(dask, partial(fit, **o)) for name, o in JOBS.items()}
            table = list(against_dask_glm(dask, file, rows, optimum, partial(fit, **PLAIN)))
        lines = [[name, alone[name], *jobs[name]] for name in JOBS]
        print_table([f"{rows:,} rows", "Alone, s", "On Dask, s", "Passes"], lines)
        print_table(["dask-glm", "Loading, s", "Fit, s", "Theta, s", "Ratio", "Cost gap"], table)
        estimate(dask, {name: (CORES * alone[name] / rows, jobs[name][1]) for name in JOBS})


def measured(dask, job):
    """A job's seconds and passes."""

    def tasks():
        return sum(dask.on_workers(lambda worker: worker.state.executed_count))

    before = tasks()
    return best_time(job, 3), round((tasks() - before) / 3 / len(dask.workers))


def against_dask_glm(dask, file, rows, optimum, ours):
    """The two take turns, so that both meet the same load. Theta's time includes its loading."""
    load = partial(scale_peers.held_on_cluster, file, rows // large_files.PIECE_ROWS // 4)
    with dask.client.as_current():
        arrays = load()
        for solver in scale_peers.SOLVERS:
            fit = partial(scale_peers.dask_glm, solver, *arrays)
            least, reached = costs(file, [optimum, fit()])
            turns = [[best_time(each, 1) for each in (load, fit, ours)] for _ in range(3)]
            loading, theirs, own = map(min, zip(*turns, strict=True))
            yield [solver, loading, theirs, own, (loading + theirs) / own, reached / least - 1]


def empty_pass(dask, tasks):
    blocks = Source(range(tasks), lambda seed: [seed], Cluster(dask.client, int, tasks)).keep()
    return best_time(lambda: [blocks.reduce(int) for _ in range(5)]) / 5


def estimate(dask, jobs, billion=10**9, threads_each=8, bytes_a_second=250e6):
    """Arithmetic shrinks with the threads, reading with the workers, and Dask's share grows."""
    fixed = empty_pass(dask, 2)
    per_task = (empty_pass(dask, 402) - fixed) / 400
    print(f"An empty pass takes {1e3 * fixed:.1f} ms, and {1e3 * per_task:.2f} ms more a task.\n")
    width, table = large_files.WIDTH + 1, []
    for name, (per_row, passes) in jobs.items():
        for workers in (10, 100):
            threads = workers * threads_each
            rounds = -(-billion // (batch_rows(width) * MAX_SEEDS_PER_RUN * threads))
            parts = [
                8 * width * billion / (workers * bytes_a_second),
                per_row * billion / threads,
                passes * (fixed + per_task * threads * rounds),
            ]
            table.append([name, passes, 1e9 * per_row, workers, *parts, sum(parts)])
    measures = ["Passes", "ns a row", "Workers", "Reading", "Arithmetic", "Dask", "Seconds"]
    print_table(["An estimate for a billion rows", *measures], table)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (streamed, kinds, cluster)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--share", type=float, default=1)
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), arguments.share)
