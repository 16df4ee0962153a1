"""The way in to a running service."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from theta import datasets
from theta.aliases import Alias
from theta.connection import Connection, route
from theta.datasets import Dataset
from theta.errors import Document, ThetaError
from theta.jobs import Job
from theta.models import Model, ref_of
from theta.progress import Display, Progress


class Client:
    """Left out, `url` is THETA_URL, and `key` is THETA_API_KEY or a local service's admin.key."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retries: int = 4,
        timeout: float = 3600,
        progress: bool | Callable[[Progress], object] | None = None,
    ) -> None:
        self._connection = Connection(url, key, retries, timeout, Display(progress))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def train(self, data: Any = None, **options: Any) -> Model:
        """Trains on a table or a list of them, with any job option. Ctrl-C cancels the job."""
        job = self.submit(data, **options)
        try:
            return job.wait()
        except KeyboardInterrupt:
            with suppress(ThetaError):
                job.cancel()
            raise

    def submit(self, data: Any = None, *, like: Model | str | None = None, **options: Any) -> Job:
        """Queues a job. Beside `like`, None removes an option that would be inherited."""
        reading = datasets.take_reading(options)
        if "types" in reading:
            options["types"] = reading["types"]
        if like is None:
            options = {name: value for name, value in options.items() if value is not None}
        else:
            options["like"] = ref_of(like)
            # Read as numbers first, a column of codes would lose its zeros.
            reading.setdefault("types", (self.model(ref_of(like))["options"] or {}).get("types"))
        tables = [] if data is None else data if isinstance(data, list | tuple) else [data]
        with datasets.stored(self._connection, tables, reading, keep=True) as ids:
            body = options | ({"dataset": ids} if ids else {})
            document = self._connection.document("POST", route("jobs"), body=body)
        return Job(self._connection, document)

    def job(self, id: str) -> Job:
        return Job(self._connection, self._connection.get(route("jobs", id)))

    def jobs(self, state: str | None = None) -> list[Job]:
        found = self._connection.items(route("jobs"), state=state)
        return [Job(self._connection, document) for document in found]

    def upload(self, data: Any, name: str | None = None, **reading: Any) -> Dataset:
        return datasets.upload(self._connection, data, name=name, **reading)

    def dataset(self, id_or_name: str) -> Dataset:
        return Dataset(self._connection, self._connection.get(route("datasets", id_or_name)))

    def datasets(self) -> list[Dataset]:
        found = self._connection.items(route("datasets"))
        return [Dataset(self._connection, document) for document in found]

    def model(self, ref: str) -> Model:
        """Asks the service nothing yet, so a key that may only predict can use it."""
        return Model(self._connection, ref)

    def models(self, name: str | None = None) -> list[Document]:
        """Brief descriptions, newest first."""
        return list(self._connection.items(route("models"), name=name))

    def import_model(self, path: str | os.PathLike[str], name: str | None = None) -> Model:
        body = json.loads(Path(path).read_bytes())
        made = self._connection.document("POST", route("models"), query={"name": name}, body=body)
        return Model(self._connection, made["id"], made)

    def alias(self, name: str, alias: str = "live") -> Alias:
        return Alias(self._connection, name, alias)

    def aliases(self, name: str) -> list[Document]:
        return list(self._connection.items(route("models", name, "aliases")))
