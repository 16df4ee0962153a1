"""The trials of `benchmarks.drift`, on the same tables, judged by Evidently with its defaults.

DO_NOT_TRACK=1 uv run --no-project --no-config --with evidently==0.7.23 --with 'pandas<3' \\
    python -m benchmarks.drift_peer --trials 20
"""

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import ValueDrift

from benchmarks.drift_trials import run


def as_dataset(columns):
    table = pd.DataFrame(columns)
    words = list(table.select_dtypes("category"))
    numbers = [name for name in table if name not in words]
    types = DataDefinition(numerical_columns=numbers, categorical_columns=words)
    return Dataset.from_pandas(table.astype(dict.fromkeys(words, str)), types)


def learn(training):
    reference = as_dataset(training)

    def drifted(columns):
        # It raises an error for a column that is all null. That tells a user too, so it counts.
        empty = [name for name, cells in columns.items() if pd.isna(cells).all()]
        names = [name for name in columns if name not in empty]
        report = Report([ValueDrift(column=name) for name in names], include_tests=True)
        tests = report.run(as_dataset(columns), reference).dict()["tests"]
        return empty + [n for n, test in zip(names, tests, strict=True) if test["status"] == "FAIL"]

    return drifted


if __name__ == "__main__":
    run(__doc__, learn)
