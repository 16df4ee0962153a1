"""Dataset files in an S3-compatible store. Needs the `cluster` extra.

The endpoint and the credentials are each process's own, from the usual AWS_* variables, so none
of them travels with a table that is sent to a cluster.
"""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from s3fs import S3FileSystem

from service.store.bucket_errors import PastTheEndError, StorageDownError, translated
from service.table import StoredTable
from service.table.stored.checked import Span, Storage

# A transfer holds this many parts of this size in memory.
PART_BYTES, PARTS_AT_ONCE = 16 * 2**20, 4
MAX_PARTS = 10_000
# For each part that is being sent.
MIN_BYTES_PER_SECOND = 2**17
CONNECT_SECONDS, SILENCE_SECONDS, ATTEMPTS = 3, 10, 2
# Many stores other than Amazon's refuse the checksums that botocore would add, or store them as
# part of the object. A table has its own.
CHECKSUMS = ("request_checksum_calculation", "response_checksum_validation")


class Client(S3FileSystem):  # type: ignore[misc]
    # s3fs repeats botocore's attempts, at two levels, which multiplies them.
    retries = 1


@dataclass(frozen=True)
class Bucket:
    url: str

    def put(self, name: str, file: Path) -> None:
        with file.open("rb") as source, _store() as store:
            bucket, key, _ = store.split_path(self._key(name))
            _upload(partial(_send, store, Bucket=bucket, Key=key), source.fileno())
        file.unlink()

    def open(self, name: str, rows: int | None) -> StoredTable:
        return StoredTable(Path(self._key(name)), rows, BucketObject)

    def fetch(self, name: str, destination: Path) -> None:
        parts = {"chunksize": PART_BYTES, "max_concurrency": PARTS_AT_ONCE}
        _read(lambda store: store.get_file(self._key(name), str(destination), **parts))

    def remove(self, name: str) -> None:
        # Amazon deletes an absent key in silence, but other stores answer 404.
        with suppress(FileNotFoundError), _store() as store:
            store.rm_file(self._key(name))

    def _key(self, name: str) -> str:
        return str(PurePosixPath(self.url.removeprefix("s3://"), "datasets", name))


class BucketObject(Storage):
    """Its path begins with the bucket's name."""

    # Skipping less than this takes longer than reading it, since a request costs some milliseconds.
    least_gap = 2**20
    longest_read = 2**40

    def size(self) -> int:
        return int(_read(lambda store: store.size(str(self.path))))

    def tail(self, length: int) -> bytes:
        with suppress(PastTheEndError):
            return bytes(_read(lambda store: store.cat_file(str(self.path), start=-length)))
        return b""

    def ranges(self, spans: Sequence[Span]) -> list[bytes]:
        paths = [str(self.path)] * len(spans)
        starts, ends = [start for start, _ in spans], [end for _, end in spans]
        with suppress(PastTheEndError):
            return list(_read(lambda s: s.cat_ranges(paths, starts, ends, on_error="raise")))
        return [b""] * len(spans)


def _upload(send: Callable[..., Any], descriptor: int) -> None:
    size = os.fstat(descriptor).st_size
    if size <= PART_BYTES:
        send("put_object", Body=os.pread(descriptor, size, 0))
        return
    step = max(PART_BYTES, math.ceil(size / MAX_PARTS))
    send = partial(send, UploadId=send("create_multipart_upload")["UploadId"])

    def send_part(index: int) -> dict[str, Any]:
        body = os.pread(descriptor, step, index * step)
        reply = send("upload_part", PartNumber=index + 1, Body=body)
        return {"PartNumber": index + 1, "ETag": reply["ETag"]}

    try:
        with ThreadPoolExecutor(PARTS_AT_ONCE) as threads:
            parts = list(threads.map(send_part, range(math.ceil(size / step))))
        send("complete_multipart_upload", MultipartUpload={"Parts": parts})
    except Exception:
        with suppress(Exception):
            send("abort_multipart_upload")
        raise


def _send(store: Client, method: str, **arguments: Any) -> Any:
    """aiohttp times only the reply, so a store that stops taking a body would hold it for good."""
    body = arguments.get("Body")
    seconds = (
        None if body is None else ATTEMPTS * SILENCE_SECONDS + len(body) / MIN_BYTES_PER_SECOND
    )
    return store.call_s3(method, timeout=seconds, **arguments)


def _read[T](use: Callable[[Client], T]) -> T:
    """botocore does not repeat a reply that breaks off, and one such would restart a whole fit."""
    began = time.monotonic()
    try:
        with _store() as store:
            return use(store)
    except StorageDownError:
        if time.monotonic() - began >= min(CONNECT_SECONDS, SILENCE_SECONDS):
            raise
    with _store() as store:
        return use(store)


@contextmanager
def _store() -> Iterator[Client]:
    """fsspec keeps a client for each process."""
    config = {
        "connect_timeout": CONNECT_SECONDS,
        "read_timeout": SILENCE_SECONDS,
        "retries": {"mode": "standard", "total_max_attempts": ATTEMPTS},
        **{name: os.environ.get(f"AWS_{name.upper()}") or "when_required" for name in CHECKSUMS},
    }
    with translated():
        yield Client(config_kwargs=config, use_listings_cache=False)
