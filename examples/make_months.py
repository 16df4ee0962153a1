"""Writes three months of invented customers into the working directory, and a faulty export."""

import csv
from pathlib import Path

import numpy as np
from make_churn import customer

ROWS = 2000


def write(name, rows):
    with Path(f"{name}.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["id", "tenure", "plan", "monthly_fee", "tickets", "churned"])
        table.writerows([f"{name[:3]}-{number}", *row] for number, row in enumerate(rows))


if __name__ == "__main__":
    random = np.random.default_rng(12)
    # The first month is small, so that the second has something to add.
    for month, size in (("january", 100), ("february", ROWS), ("march", ROWS)):
        write(month, [customer(random) for _ in range(size)])
    faulty = (customer(random) for _ in range(500))
    write("in-years", [(tenure // 12, *rest) for tenure, *rest in faulty])
