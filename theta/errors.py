"""What the service refuses, and what it warns of."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

from theta.text import printable

Document = dict[str, Any]
PACKAGE = Path(__file__).parent


class ThetaError(Exception):
    """`code` is for programs and `detail` for people. `problem` has all that the service said."""

    def __init__(self, code: str, detail: str, problem: Mapping[str, Any] | None = None) -> None:
        super().__init__(code, detail, problem)
        self.code, self.detail, self.problem = code, detail, dict(problem or {})
        self.status: int | None = self.problem.get("status")
        self.remedies: list[Document] = self.problem.get("remedies", [])

    def __str__(self) -> str:
        return printable(f"{self.detail} ({self.code})")


class UnreachableError(ThetaError):
    """No whole answer came, however often the request was sent."""


class JobError(ThetaError):
    """A job failed or was cancelled. `problem["job"]` is its id."""


class ThetaWarning(UserWarning):
    """An entry of a reply's `warnings`."""

    def __init__(self, notice: Mapping[str, Any]) -> None:
        super().__init__(notice)
        self.code: str = notice["code"]
        self.detail: str = notice["detail"]
        self.columns: list[str] = notice.get("columns", [])
        self.rows: list[int] = notice.get("rows", [])
        self.remedies: list[Document] = notice.get("remedies", [])

    def __str__(self) -> str:
        return printable(f"{self.detail} ({self.code})")


def warn(notices: Iterable[Mapping[str, Any]]) -> None:
    """The warnings point at the caller's own line, however deep in the client they arise."""
    for notice in notices:
        own = takewhile(lambda frame: PACKAGE in Path(frame.filename).parents, inspect.stack(0))
        warnings.warn(ThetaWarning(notice), stacklevel=len(list(own)) + 1)
