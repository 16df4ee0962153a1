"""What the benchmarks share: a real service on loopback, a stopwatch and a table.

with service() as theta:
    dataset = theta.upload(path)
    seconds = best_time(lambda: theta.model(theta.job(dataset, "y", validation="none")))
"""

import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import orjson
import polars as pl
import psutil

from tests.postgres import Postgres
from tests.running import KEY, Service


@contextmanager
def service(*arguments, on_postgres=False, **settings):
    """`theta serve` with its default settings, in a directory that is removed afterwards."""
    with ExitStack() as stack:
        if on_postgres:
            settings["THETA_DATABASE_URL"] = stack.enter_context(Postgres()).url()
        home = stack.enter_context(tempfile.TemporaryDirectory())
        yield stack.enter_context(Service(home, *arguments, **settings))


def curl(theta, path, *arguments):
    """A call that sends or fetches a large file, which curl does faster than Python's client."""
    command = ["curl", "-sS", "--fail-with-body", "-H", f"Authorization: Bearer {KEY}"]
    printed = subprocess.check_output([*command, *map(str, arguments), theta.url + path])
    return orjson.loads(printed) if printed else None


def synthetic(rows, width, task, seed=0):
    """Correlated columns x0, x1, … of very different scales, and a noisy target y."""
    random = np.random.default_rng(seed)
    latent = random.normal(size=(rows, width)) + random.normal(size=(rows, 1))
    score = latent @ random.normal(scale=width**-0.5, size=width)
    columns = latent * np.geomspace(0.1, 100, width) + random.uniform(0, 50, width)
    if task == "regression":
        target = (score + random.normal(size=rows)).round(5)
    else:
        target = (score + random.logistic(size=rows) > 0).astype(int)
    names = [f"x{index}" for index in range(width)]
    return pl.DataFrame(columns.round(5), schema=names, orient="row").with_columns(y=target)


def best_time(action, repeats=3):
    """The seconds that the quickest of a few calls took."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return min(times)


def private_megabytes(processes):
    """For each process. Mapped files are left out, since the kernel can take their pages back.

    A page that forked processes share counts once for each, so a sum errs on the high side.
    """
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_info()
            yield (memory.rss - memory.shared) / 1e6


def watched(processes, action, combine=sum):
    """The action's result, its seconds, and the peak of the processes' combined private memory."""
    with ThreadPoolExecutor() as threads:
        began, peak, running = time.monotonic(), 0, threads.submit(action)
        while wait([running], 0.02).not_done:
            peak = max(peak, combine([0, *private_megabytes(processes())]))
        return running.result(), time.monotonic() - began, peak


def print_table(header, rows):
    """In Markdown, with the columns lined up."""
    lines = [[_spell(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths, strict=True)) + " |")
    print(flush=True)


def _spell(cell):
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return "" if cell is None else str(cell)
