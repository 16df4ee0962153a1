"""A movable name for a version, such as `churn@live`."""

from types import EllipsisType

from theta.connection import Connection, route
from theta.errors import Document, ThetaError, warn


class Alias:
    def __init__(self, connection: Connection, name: str, alias: str) -> None:
        self._connection, self.ref = connection, f"{name}@{alias}"
        self._path = route("models", name, "aliases", alias)

    def __repr__(self) -> str:
        return f"<Alias {self.ref}>"

    def get(self) -> Document:
        return self._connection.get(self._path)

    def move(
        self, version: int | None = None, threshold: float | EllipsisType | None = ...
    ) -> Document:
        """What is left out stays as it is. A threshold of None restores the version's own."""
        body: Document = {} if version is None else {"version": version}
        body |= {} if threshold is ... else {"threshold": threshold}
        moved = self._connection.document("PUT", self._path, body=body)
        warn(moved.get("warnings", ()))
        return moved

    def history(self) -> list[Document]:
        return list(self._connection.items(f"{self._path}/history"))

    def undo(self) -> Document:
        """Restores the version and the threshold from before the last move."""
        last = next(self._connection.items(f"{self._path}/history", limit=1), None)
        if last is None or last["previous_version"] is None:
            raise ThetaError("no_earlier_move", f"{self.ref} has pointed nowhere else.")
        return self.move(last["previous_version"], last["previous_threshold"])

    def delete(self) -> None:
        self._connection.send("DELETE", self._path)
