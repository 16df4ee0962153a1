"""Customers, and a name with two versions trained on them."""

import secrets

import numpy as np
import pandas as pd


def customers(rows=400, seed=0, fee=50):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "customer_id": [f"{seed}{number:05}" for number in range(rows)],
            "tenure": random.integers(0, 72, rows),
            "fee": random.normal(fee, 10, rows).round(2),
            "plan": random.choice(["basic", "plus"], rows),
        }
    )
    score = (36 - table.tenure) / 12 + (table.fee - 50) / 10
    return table.assign(churn=np.where(random.logistic(size=rows) < score, "yes", "no"))


def as_file(table, name="march.csv"):
    text = table if isinstance(table, str) else table.to_csv(index=False)
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def two_versions(api, name=None):
    """The first knows only the plan, which says nothing."""
    name = name or f"churn-{secrets.token_hex(3)}"
    dataset = api.upload(customers().to_csv(index=False))
    wishes = ({"features": ["plan"]}, {"features": ["tenure", "fee", "plan"]})
    return name, *(api.model(api.job(dataset, "churn", name=name, **each)) for each in wishes)


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page.evaluate("document.documentElement.scrollWidth") <= 360
