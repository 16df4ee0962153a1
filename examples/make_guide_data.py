"""Writes the guide's five invented tables beside this file."""

import csv
from pathlib import Path

import numpy as np


def write(name, **columns):
    with Path(__file__).with_name(name).open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(columns)
        table.writerows(
            [cell if isinstance(cell, str) else f"{cell:g}" for cell in row]
            for row in zip(*columns.values(), strict=True)
        )


if __name__ == "__main__":
    random = np.random.default_rng(2)

    area = random.uniform(20, 120, 60).round()
    write("flats.csv", area=area, rent=(300 + 9 * area + random.normal(0, 90, 60)).round())

    hours = np.linspace(0.5, 10, 20)
    passed = (hours > 5.25) ^ np.isin(hours, [4, 5, 5.5, 6.5])  # Four students defy the rule.
    write("exams.csv", hours=hours, passed=1 * passed)

    feed = np.sort(random.uniform(0, 10, 40)).round(1)
    crop = 2 + 1.8 * feed - 0.15 * feed**2 + random.normal(0, 0.6, 40)
    write("harvest.csv", fertiliser=feed, crop=crop.round(1))

    age, years = random.integers(18, 80, 1500), random.uniform(0.1, 3, 1500).round(2)
    place = random.choice(["city", "town", "village"], 1500)
    rate = 0.3 * 0.98 ** (age - 40) * np.select([place == "city", place == "town"], [2, 1.3], 1)
    claims = random.poisson(years * rate * random.gamma(1, 1, 1500))  # Some drivers are unlucky.
    write("claims.csv", age=age, place=place, years=years, claims=claims)

    hour, warmth = random.integers(0, 24, 2000), random.uniform(-5, 38, 2000).round(1)
    day = random.choice(["work", "rest"], 2000, p=[5 / 7, 2 / 7])
    commute = sum(np.exp(-(((hour - peak) / 1.5) ** 2)) for peak in (8, 17))
    outing = np.exp(-(((hour - 14) / 4) ** 2))
    mean = (
        90
        + 120 * np.where(day == "work", commute, outing)
        + 70 * np.exp(-(((warmth - 23) / 11) ** 2))
    )
    write("rides.csv", hour=hour, day=day, celsius=warmth, rides=random.normal(mean, 15).round())
