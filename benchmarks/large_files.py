"""Parquet files of any length, written a piece at a time. A longer one begins as a shorter does."""

import numpy as np
import polars as pl
import pyarrow.parquet as pq

WIDTH = 20
PIECE_ROWS = 100_000
NAMES = [f"x{index}" for index in range(WIDTH)]


def numbers(random):
    """Correlated columns of very different scales, and a noisy target y of two classes."""
    truth = np.random.default_rng(0)
    weights, offsets = truth.normal(scale=WIDTH**-0.5, size=WIDTH), truth.uniform(0, 50, WIDTH)
    latent = random.normal(size=(PIECE_ROWS, WIDTH)) + random.normal(size=(PIECE_ROWS, 1))
    columns = latent * np.geomspace(0.1, 100, WIDTH) + offsets
    target = latent @ weights + random.logistic(size=PIECE_ROWS) > 0
    return pl.DataFrame(columns.round(5), NAMES, orient="row").with_columns(y=target.astype(int))


def mixed(random):
    """The same, with a category of 1,000 levels and a target of four classes."""
    table = numbers(random)
    shops = pl.Series(random.integers(1000, size=PIECE_ROWS))
    grades = pl.Series((table["x9"] + random.normal(size=PIECE_ROWS) * 3).rank() // 25_001)
    return table.with_columns(shop="shop " + shops.cast(str), grade="grade " + grades.cast(str))


def texts(random):
    """Texts of 40 words out of 30,000, a few of which tell the class."""
    target = random.integers(2, size=PIECE_ROWS)
    words = (30_000 ** random.random((PIECE_ROWS, 40))).astype(int)
    words[:, :3] = 100 + random.integers(60, size=(PIECE_ROWS, 3)) + 20 * target[:, None]
    spelled = pl.DataFrame(words).select(("word" + pl.all().cast(str)).name.keep())
    return spelled.select(story=pl.concat_str(pl.all(), separator=" ")).with_columns(y=target)


def write(path, piece, rows):
    pieces = (piece(np.random.default_rng([1, n])).to_arrow() for n in range(rows // PIECE_ROWS))
    first = next(pieces)
    with pq.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for table in pieces:
            writer.write_table(table)
    return path


def read(path):
    """A file of `numbers`, piece by piece, as X and y."""
    file = pq.ParquetFile(path)
    for index in range(file.num_row_groups):
        yield read_piece(file, index)


def read_piece(file, index):
    table = pl.from_arrow(file.read_row_group(index))
    return table.select(NAMES).to_numpy(order="c"), table["y"].to_numpy()


def costs(path, thetas):
    """The mean logistic loss of each θ on all rows, worked out apart from whoever fitted it."""
    thetas, total, rows = np.array(thetas), 0, 0
    for features, target in read(path):
        margins = (features @ thetas[:, 1:].T + thetas[:, 0]) * (1 - 2 * target[:, None])
        total, rows = total + np.logaddexp(0, margins).sum(axis=0), rows + len(target)
    return total / rows
