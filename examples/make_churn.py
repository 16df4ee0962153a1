"""Writes churn.csv beside this file: 400 invented customers, of whom some left."""

import csv
from pathlib import Path

import numpy as np

PLANS = {"basic": (20, 0.0), "plus": (40, -0.7), "pro": (70, -1.5)}


def customer(random):
    plan = random.choice(list(PLANS), p=[0.5, 0.3, 0.2])
    price, loyalty = PLANS[plan]
    tenure, tickets = random.integers(1, 61), random.poisson(1.5)
    fee = round(price * random.uniform(0.8, 1.2), 2)
    score = 0.6 - 0.07 * tenure + 0.55 * tickets + loyalty
    return tenure, plan, fee, tickets, "yes" if score + random.logistic() > 0 else "no"


if __name__ == "__main__":
    random = np.random.default_rng(7)
    with Path(__file__).with_name("churn.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["tenure", "plan", "monthly_fee", "tickets", "churned"])
        table.writerows(customer(random) for _ in range(400))
