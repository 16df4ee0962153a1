"""The processor time of two small tables whose jobs have a very long θ or a long search.

python -m benchmarks.cliffs
"""

import numpy as np
import polars as pl

from benchmarks.harness import print_table, service

WORDS, WORDS_PER_TEXT = 30_000, 30


def texts(rows, classes):
    """Words follow Zipf's law. A fifth of each text follows it in its class's own order."""
    random = np.random.default_rng(2)
    words = np.array(["".join(random.choice(list("etaoinshrdlucm"), 7)) for _ in range(WORDS)])
    chances = 1 / np.arange(1, WORDS + 1)
    y = random.integers(classes, size=rows)
    orders = np.array([random.permutation(WORDS) for _ in range(classes)])
    ranks = random.choice(WORDS, (rows, WORDS_PER_TEXT), p=chances / chances.sum())
    chosen = np.where(random.random(ranks.shape) < 0.2, orders[y[:, None], ranks], ranks)
    return pl.DataFrame({"text": [*map(" ".join, words[chosen])], "y": [f"c{k}" for k in y]})


def numbers(rows, columns, classes):
    random = np.random.default_rng(2)
    x = random.normal(size=(rows, columns))
    scores = x @ random.normal(0, 0.2, (columns, classes)) + random.gumbel(size=(rows, classes))
    return pl.DataFrame(x.round(4)).with_columns(y=pl.Series([f"c{k}" for k in scores.argmax(1)]))


def measure(theta, table, **options):
    def spent():
        return sum(sum(process.cpu_times()[:2]) for process in theta.processes())

    dataset, before = theta.upload(table.write_csv()), spent()
    job = theta.job(dataset, **options)
    seconds = spent() - before
    return f"{np.size(theta.model(job)['theta']):,}", seconds


if __name__ == "__main__":
    with service() as theta:
        rows = [
            ["10,000 texts in 100 classes", *measure(theta, texts(10_000, 100))],
            [
                "2,000 × 70 in 20 classes, `l1` searched",
                *measure(theta, numbers(2000, 70, 20), l1="auto"),
            ],
        ]
    print_table(["A default job", "Entries of θ", "CPU seconds"], rows)
