"""Runs an exported model in the system that it is for. Each gives predictions, then figures."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg

from service.export import to_onnx, to_sql

TABLE = 'my "rows"; --'


def run_onnx(model, rows):
    exported = to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    feed = {c.name: _tensor(c, [row[c.name] for row in rows])[:, None] for c in model.wanted}
    predictions, *figures = onnxruntime.InferenceSession(exported).run(None, feed)
    return predictions.tolist(), *figures


def _tensor(column, cells):
    if column.type == "category":
        return np.array(["" if cell is None else str(cell) for cell in cells], object)
    if column.spelling.clock:
        return pd.to_timedelta(cells).total_seconds().to_numpy() / 3600
    if column.type == "date":
        moments = pd.to_datetime(cells, format="ISO8601", utc=True).tz_localize(None)
        return (moments.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(
            1, "D"
        )
    return np.array(cells, float)


def connect(dialect, postgres_url=None):
    if dialect == "postgres":
        # The settings least kind to an export.
        options = "-c standard_conforming_strings=off -c timezone=Asia/Tokyo -c jit=off"
        return psycopg.connect(postgres_url, options=options, cursor_factory=psycopg.RawCursor)
    if dialect == "duckdb":
        return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    return sqlite3.connect(":memory:")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def load(database, dialect, rows, types):
    columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in types.items())
    database.execute(f"CREATE TABLE {quoted(TABLE)} ({columns})")
    marks = ", ".join(f"${n + 1}" if dialect == "postgres" else "?" for n in range(len(types)))
    for row in rows:
        database.execute(f"INSERT INTO {quoted(TABLE)} VALUES ({marks})", [row[n] for n in types])


def run_sql(dialect, postgres_url, model, rows):
    types = {c.name: _sql_type(c, [row[c.name] for row in rows]) for c in model.wanted}
    with closing(connect(dialect, postgres_url)) as database:
        load(database, dialect, rows, types)
        found = database.execute(to_sql(model, dialect, TABLE)).fetchall()
    predictions = [row[0] for row in found]
    if model.classes and any(isinstance(label, float) for label in model.classes):
        predictions = list(map(float, predictions))  # Postgres gives decimals.
    return predictions, np.array([row[1:] for row in found], float)


def _sql_type(column, cells):
    example = next(cell for cell in cells if cell is not None)
    if column.type == "date":
        return "DATE" if len(example) == 10 else "TIMESTAMP"
    return {str: "TEXT", bool: "BOOLEAN"}.get(type(example), "DOUBLE PRECISION")
