"""Descends on exams.csv from a confidently wrong start, once with each loss.

The model is the same, h = 1 / (1 + exp(-z)). Only the slope of a row's loss in z differs.
"""

import csv
import math
import statistics
from pathlib import Path

SLOPES = {
    "logistic loss": lambda h, y: h - y,
    "squared error": lambda h, y: (h - y) * h * (1 - h),
}
START, RATE, STEPS = (40, -8), 1, 200

with Path(__file__).with_name("exams.csv").open() as file:
    hours, passed = zip(*(map(float, row.values()) for row in csv.DictReader(file)), strict=True)
# As Theta does, descend on standardised hours.
mean, sd = statistics.mean(hours), statistics.stdev(hours)
rows = [((x - mean) / sd, y) for x, y in zip(hours, passed, strict=True)]

for loss, slope in SLOPES.items():
    a, b = START[0] + START[1] * mean, START[1] * sd
    for _ in range(STEPS):
        pulls = [(slope(1 / (1 + math.exp(-a - b * x)), y), x) for x, y in rows]
        a -= RATE * statistics.mean(pull for pull, _ in pulls)
        b -= RATE * statistics.mean(pull * x for pull, x in pulls)
    right = sum((a + b * x >= 0) == y for x, y in rows)
    print(f"{loss}: {right} of {len(rows)} right, θ = ({a - b * mean / sd:.2f}, {b / sd:.2f})")
