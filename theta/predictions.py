"""Predictions for a frame, a file or a stored dataset."""

import json
from tempfile import TemporaryFile
from typing import IO, Any

from theta import datasets, files, frames
from theta.connection import Connection
from theta.errors import Document, ThetaError, warn

FORMATS = {"csv": files.CSV, "parquet": files.PARQUET, "json": files.JSON}


def to_file(
    connection: Connection, path: str, data: Any, file: IO[bytes], format: str, options: Document
) -> None:
    request: Document = {"accept": FORMATS[format], "into": file}
    if dataset := datasets.stored_id(connection, data):
        response = connection.send("POST", path, body={"dataset": dataset, **options}, **request)
    else:
        with files.readable(data) as table:
            response = connection.send("POST", path, query=options, file=table, **request)
    warn(json.loads(response.headers.get("Theta-Warnings", "[]")))


def to_frame(
    connection: Connection, path: str, data: Any, kind: frames.Kind, options: Document
) -> Any:
    if own_kind := frames.kind_of(data):
        keep, kind = options.pop("keep", []), own_kind
        frames.check_kept(data, keep)
    with TemporaryFile() as file:
        to_file(connection, path, data, file, "parquet", options)
        answers = frames.read(file, kind)
    warn(frames.row_notices(answers))
    if not own_kind:
        return answers
    if len(answers) != len(data):
        detail = f"The frame has {len(data):,} rows, but {len(answers):,} were predicted."
        raise ThetaError("unexpected_reply", detail)
    return frames.beside(data, keep, answers)
