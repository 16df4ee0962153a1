import numpy as np
import pandas as pd
import pytest

from tests.fitting import articles, stored, synthetic

# Enough for three stored chunks.
ROWS = 140_000


@pytest.fixture(scope="session")
def tables():
    def mixed(classes):
        table, random = synthetic(ROWS, 3, classes), np.random.default_rng(1)
        table.loc[random.random(ROWS) < 0.05, "x1"] = np.nan
        shop = random.choice([f"shop {number}" for number in range(12)], ROWS)
        return stored(table.assign(shop=shop, w=random.uniform(0.5, 2, ROWS)))

    text = stored(articles(1500))
    dated = synthetic(ROWS // 4, 2, 2).assign(n=np.arange(ROWS // 4) % 3 + 1)
    dated["day"] = np.datetime64("2024-01-01") + (dated.index.to_numpy() // 100).astype("m8[D]")
    copied = stored(pd.concat([dated] * 4))
    return {"copied": copied, "numbers": mixed(0), "two": mixed(2), "three": mixed(3), "text": text}
