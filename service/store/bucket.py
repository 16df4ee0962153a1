"""Dataset files in an S3-compatible store. Needs the `cluster` extra.

The endpoint and the credentials are each process's own, from the usual AWS_* variables, so none
of them travels with a table that is sent to a cluster.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from aiohttp import ClientError as TransferError
from botocore.exceptions import BotoCoreError, NoCredentialsError, PartialCredentialsError
from s3fs import S3FileSystem

from service.errors import ThetaError, UnavailableError
from service.table.stored import Span, StoredTable

log = logging.getLogger(__name__)

# An upload holds this many parts of this size in memory.
PART_BYTES, PARTS_AT_ONCE = 16 * 2**20, 4
# Skipping less than this takes longer than reading it, since a request costs some milliseconds.
LEAST_GAP_BYTES = 2**20
CLIENT = {"connect_timeout": 3, "retries": {"mode": "standard", "total_max_attempts": 2}}


class StorageDownError(UnavailableError):
    """May pass by itself, so a job waits."""


class StorageRefusedError(ThetaError):
    """Needs the operator, so a job fails."""

    status = 503


@dataclass(frozen=True)
class Bucket:
    url: str

    def put(self, name: str, file: Path) -> None:
        with _store() as store:
            store.put_file(
                str(file), self._key(name), chunksize=PART_BYTES, max_concurrency=PARTS_AT_ONCE
            )
        file.unlink()

    def open(self, name: str) -> StoredTable:
        return BucketTable(Path(self._key(name)))

    def fetch(self, name: str, destination: Path) -> None:
        with _store() as store:
            store.get_file(self._key(name), str(destination))

    def remove(self, name: str) -> None:
        with _store() as store:
            store.rm_file(self._key(name))

    def _key(self, name: str) -> str:
        return str(PurePosixPath(self.url.removeprefix("s3://"), "datasets", name))


class BucketTable(StoredTable):
    """Its path begins with the bucket's name."""

    def _tail(self, length: int) -> memoryview:
        with _store() as store:
            return memoryview(store.cat_file(str(self.path), start=-length))

    def _parts(self, spans: Sequence[Span]) -> dict[Span, memoryview]:
        groups = _neighbours(spans)
        starts, ends = [group[0][0] for group in groups], [group[-1][1] for group in groups]
        with _store() as store:
            found = store.cat_ranges([str(self.path)] * len(groups), starts, ends, on_error="raise")
        return {
            (start, end): memoryview(data)[start - first : end - first]
            for group, first, data in zip(groups, starts, found, strict=True)
            for start, end in group
        }


def _neighbours(spans: Sequence[Span]) -> list[list[Span]]:
    """The spans in order, in groups that are each worth one request."""
    groups: list[list[Span]] = []
    for span in sorted(spans):
        if not groups or span[0] - groups[-1][-1][1] >= LEAST_GAP_BYTES:
            groups.append([])
        groups[-1].append(span)
    return groups


@contextmanager
def _store() -> Iterator[S3FileSystem]:
    """fsspec keeps a client for each process. Only a missing file is left as an OSError."""
    try:
        yield S3FileSystem(config_kwargs=CLIENT, use_listings_cache=False)
    except (OSError, BotoCoreError, TransferError) as cause:
        if isinstance(cause, FileNotFoundError) and "NoSuchBucket" not in str(cause.__cause__):
            raise
        log.warning("storage failed", extra={"fields": {"reason": repr(cause)}})
        raise _explain(cause) from cause


def _explain(cause: Exception) -> ThetaError:
    if isinstance(cause, FileNotFoundError):
        detail = "The bucket in THETA_STORAGE_URL does not exist. Create it, or correct the URL."
        return StorageRefusedError("storage_refused", detail)
    if isinstance(cause, PermissionError | NoCredentialsError | PartialCredentialsError):
        detail = "Access to the bucket is denied. Check the AWS credentials and their permissions."
        return StorageRefusedError("storage_refused", detail)
    detail = "The store of dataset files does not answer. Try again shortly."
    return StorageDownError("storage_unavailable", detail)
