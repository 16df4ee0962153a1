"""Predictions as a file, in flat memory.

They go to disk first, so that a fault in the last row is still an error and not half a reply.
"""

import json
from typing import Any

from flask import Response, request
from werkzeug.wsgi import FileWrapper

from service import lazy
from service.actions.predictions import Answers, ServedModel
from service.api import spreadsheet
from service.api.spool import PIECE_BYTES, scratch_file
from service.notices import Notice

CSV, PARQUET = "text/csv", "application/vnd.apache.parquet"


def accepted() -> str | None:
    """The kind of file that the client prefers to JSON, if any."""
    best = request.accept_mimetypes.best_match(["application/json", CSV, PARQUET])
    return best if best in (CSV, PARQUET) else None


def respond(served: ServedModel, answers: Answers, mimetype: str) -> Response:
    file = scratch_file()
    try:
        if mimetype == CSV:
            spreadsheet.write(answers.batches, file)
        else:
            with lazy.importing:
                from service.api import parquet

            parquet.write(answers.batches, file)
    except BaseException:
        file.close()
        raise
    headers = {"Content-Length": str(file.tell()), "Theta-Model": served.id}
    if answers.notices:
        headers["Theta-Warnings"] = json.dumps([_brief(notice) for notice in answers.notices[:5]])
    file.seek(0)
    return Response(FileWrapper(file, PIECE_BYTES), headers=headers, mimetype=mimetype)


def _brief(notice: Notice) -> dict[str, Any]:
    cut = {"detail": notice.detail[:300], "columns": notice.columns[:3], "rows": notice.rows[:20]}
    return {"code": notice.code, **cut}
