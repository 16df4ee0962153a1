"""A training run."""

import time

from theta.connection import Connection, route
from theta.errors import Document, JobError, warn
from theta.models import Model
from theta.progress import Progress

LIVE_STATES = ("queued", "running")
WATCHED_POLL_SECONDS, POLL_SECONDS = 0.25, 20
# A job outlives a restart of the service, so whoever waits for it should too.
RESTART_RETRIES = 12


class Job:
    """`document` is the service's description, as of the last call."""

    def __init__(self, connection: Connection, document: Document) -> None:
        self._connection, self.document = connection, document
        self.id: str = document["id"]

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.state}>"

    @property
    def state(self) -> str:
        return str(self.document["state"])

    def refresh(self) -> Job:
        self.document = self._connection.get(route("jobs", self.id))
        return self

    def history(self) -> Document:
        """The `cost` at each `iteration` so far."""
        return self._patiently("history")

    def cancel(self) -> None:
        self.document = self._connection.document("POST", route("jobs", self.id, "cancel"))

    def delete(self) -> None:
        self._connection.send("DELETE", route("jobs", self.id))

    def wait(self, timeout: float = float("inf")) -> Model:
        """Gives the model, or raises JobError. After a TimeoutError or Ctrl-C the job runs on."""
        try:
            self._follow(time.monotonic() + timeout)
        finally:
            self._connection.display.clear()
        if self.state != "succeeded":
            error = self.document["error"] or {"code": "cancelled", "detail": "It was cancelled."}
            raise JobError(error["code"], error["detail"], error | {"job": self.id})
        model = Model(self._connection, self.document["model"])
        warn(model.warnings)
        return model

    def _follow(self, deadline: float) -> None:
        display = self._connection.display
        poll = WATCHED_POLL_SECONDS if display.is_on else POLL_SECONDS
        poll = min(poll, (self._connection.http.timeout.read or poll) / 2)
        while self.state in LIVE_STATES:
            self.document = self._patiently(wait=max(0, min(poll, deadline - time.monotonic())))
            if display.is_on:
                display.show(self._progress())
            if self.state in LIVE_STATES and time.monotonic() >= deadline:
                raise TimeoutError(f"{self.id} is still {self.state}.")

    def _progress(self) -> Progress:
        if not (progress := self.document["progress"]):
            return Progress("queued" if self.state == "queued" else "preparing")
        stage = progress.get("stage", "fitting")
        total = self.document["options"].get("iterations") if stage == "fitting" else None
        return Progress(stage, progress["iteration"], total, self.history()["cost"])

    def _patiently(self, *part: str, **query: float) -> Document:
        path = route("jobs", self.id, *part)
        return self._connection.document("GET", path, query=query, extra_retries=RESTART_RETRIES)
