"""A trained model, by its ref."""

import re
from collections.abc import Sequence
from datetime import date
from types import EllipsisType
from typing import Any

from theta import datasets, files, frames, notebook, predictions, text
from theta.aliases import Alias
from theta.connection import Connection, route
from theta.errors import Document, ThetaError, warn


class Model:
    """Each call sends the ref as it was given, so `churn@live` follows the alias.

    `model["theta"]` gives a field of the service's description.
    """

    def __init__(self, connection: Connection, ref: str, document: Document | None = None) -> None:
        self._connection, self.ref, self._document = connection, ref, document
        self._path = route("models", ref)

    def __repr__(self) -> str:
        return f"<Model {text.label(self._document) if self._document else self.ref}>"

    def __getitem__(self, field: str) -> Any:
        return self.describe()[field]

    def describe(self) -> Document:
        document = self._document or self._connection.get(self._path)
        if self.ref == document["id"] or re.search(r"@\d+$", self.ref):
            self._document = document
        return document

    @property
    def id(self) -> str:
        return str(self["id"])

    @property
    def name(self) -> str | None:
        return self["name"]  # type: ignore[no-any-return]

    @property
    def version(self) -> int | None:
        return self["version"]  # type: ignore[no-any-return]

    @property
    def metrics(self) -> Document:
        return dict(self["metrics"])

    @property
    def warnings(self) -> list[Document]:
        return list(self["warnings"])

    def predict(
        self,
        data: Any,
        *,
        keep: str | Sequence[Any] = (),
        to: files.Destination | None = None,
        format: str | None = None,
        kind: frames.Kind = "polars",
        **options: Any,
    ) -> Any:
        """A frame gives one of its own kind, order and index; any other table one of `kind`.

        With `to`, the reply is streamed there instead, in the `format` that its suffix names.
        """
        options = {name: value for name, value in options.items() if value is not None}
        if kept := [keep] if isinstance(keep, str) else list(keep):
            options["keep"] = kept
        path = f"{self._path}/predict"
        if to is not None:
            format = format or files.suffix(to)
            format = format if format in predictions.FORMATS else "csv"
            with files.writable(to) as file:
                return predictions.to_file(self._connection, path, data, file, format, options)
        if frames.kind_of(data) == "polars" and hasattr(data, "collect"):
            return self.predict(data.collect(), **options).lazy()
        return predictions.to_frame(self._connection, path, data, kind, options)

    def score(self, data: Any, **options: Any) -> Document:
        return self._measure("score", data, options)

    def scores(self) -> list[Document]:
        return list(self._connection.items(f"{self._path}/scores"))

    def compare(self, against: Model | str, data: Any, **options: Any) -> Document:
        return self._measure("compare", data, options | {"against": ref_of(against)})

    def drift(
        self, data: Any = None, *, since: date | str | None = None, **reading: Any
    ) -> Document:
        """Of a table or, with none, of the rows that the model has been asked to predict."""
        if data is None:
            return self._connection.get(f"{self._path}/drift", since=since, **reading)
        return self._measure("drift", data, reading | ({"since": since} if since else {}))

    def _measure(self, what: str, data: Any, options: Document) -> Document:
        with datasets.stored(self._connection, [data], datasets.take_reading(options)) as ids:
            body = {"dataset": ids[0], **options}
            report = self._connection.document("POST", f"{self._path}/{what}", body=body)
        warn(report.get("warnings", ()))
        return report

    def summary(self, **options: Any) -> Document:
        first, *rest = self._connection.pages(f"{self._path}/summary", **options)
        for page in rest:
            first |= {"terms": first["terms"] + page["terms"], "next": None}
        return first

    def summary_text(self, **options: Any) -> str:
        path = f"{self._path}/summary"
        table = self._connection.send("GET", path, query=options, accept="text/plain").text
        return "\n".join(map(text.printable, table.rstrip().split("\n")))

    def effects(self, **options: Any) -> list[Document]:
        return list(self._connection.items(f"{self._path}/effects", **options))

    def diagnosis(self) -> Document:
        return self._connection.get(f"{self._path}/diagnosis")

    def plot(self, kind: str, format: str = "svg", **options: Any) -> bytes:
        path = route("models", self.ref, "plots", f"{kind}.{format}")
        return self._connection.send("GET", path, query=options).content

    def export(self, to: files.Destination, format: str | None = None, **options: Any) -> None:
        """As `json`, `sql` or `onnx`: by default, as the path's suffix says."""
        query = {"format": format or files.suffix(to) or "json", **options}
        with files.writable(to) as file:
            self._connection.send("GET", f"{self._path}/export", query=query, into=file)

    def promote(
        self, alias: str = "live", threshold: float | EllipsisType | None = ...
    ) -> Document:
        model = self.describe()
        if model["name"] is None:
            raise ThetaError("no_name", f"{self.ref} has no name, so it can have no alias.")
        return Alias(self._connection, model["name"], alias).move(model["version"], threshold)

    def delete(self) -> None:
        self._connection.send("DELETE", self._path)

    def _repr_html_(self) -> str:
        document, plots = self.describe(), {}
        for kind in notebook.PLOTS:
            try:
                plots[kind] = self.plot(kind)
            except ThetaError as error:
                if error.status != 404:  # That is a plot which does not apply.
                    raise
        return notebook.page(document, self.summary_text(limit=notebook.MAX_TERMS), plots)


def ref_of(model: Model | str) -> str:
    return model.ref if isinstance(model, Model) else model
