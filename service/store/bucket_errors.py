"""Tells an outage of the store, which a job waits out, from a refusal, which needs the operator.

Only what is known to pass by itself is an outage.
"""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
from botocore import exceptions as boto
from botocore.parsers import ResponseParserError

from service.errors import DISK_FULL, ThetaError, UnavailableError

log = logging.getLogger(__name__)

BROKEN_CONNECTION = (
    boto.ConnectionError,
    boto.ConnectionClosedError,
    boto.ReadTimeoutError,
    boto.ResponseStreamingError,
    boto.IncompleteReadError,
    ResponseParserError,
    aiohttp.ClientError,
    ConnectionError,
    TimeoutError,
)
TRANSIENT_STATUSES = (408, 429, 499)
PERMANENT_STATUSES = (501, 505, 507)
TRANSIENT_CODES = (
    "BadDigest",
    "ConditionalRequestConflict",
    "IncompleteBody",
    "InternalError",
    "KMS.KMSInternalException",
    "KMS.ThrottlingException",
    "NoSuchUpload",
    "OperationAborted",
    "RequestTimeout",
    "SlowDown",
    "ThrottlingException",
    "XAmzContentSHA256Mismatch",
)
DENIED = "Access to the bucket is denied{}. Check the AWS credentials and their permissions."
# Stores differ in their codes, but not in the words that these hold.
REMEDIES = {
    "nosuchbucket": "The bucket in THETA_STORAGE_URL does not exist{}. Create it, or fix the URL.",
    "token": "The store does not accept the session token{}. Renew AWS_SESSION_TOKEN.",
    "quota": "The bucket is over its quota{}. Delete datasets, or raise the quota.",
    "storagefull": "The store is full{}. Delete datasets, or add space.",
    "kms": "The store cannot use the bucket's KMS key{}. Enable the key, and allow its use.",
    "skewed": "The store finds this host's clock wrong{}. Set the clock.",
}


class StorageDownError(UnavailableError):
    """May pass by itself, so a job waits."""


class StorageRefusedError(ThetaError):
    """Needs the operator, so a job fails."""

    status = 503


class PastTheEndError(Exception):
    """A range that begins after the object's last byte."""


@contextmanager
def translated() -> Iterator[None]:
    """Only a missing object, and trouble with a file of this host, are left as an OSError."""
    try:
        yield
    except Exception as error:
        # s3fs turns the store's answer into an OSError, which says less.
        cause = error.__cause__ if isinstance(error.__cause__, boto.ClientError) else error
        if isinstance(cause, OSError) and (cause.filename or cause.errno in DISK_FULL):
            raise
        status, code = _answer(cause)
        if status == 416:
            raise PastTheEndError from error
        if code in ("NoSuchKey", "NotFound", "404") or _is_absent_entry(cause):
            raise FileNotFoundError from error
        log.warning("storage failed", extra={"fields": {"reason": repr(cause)}})
        if remedy := _refusal(status, code) if status else _local_refusal(cause):
            raise StorageRefusedError("storage_refused", remedy) from error
        detail = "The store of dataset files does not answer. Try again shortly."
        raise StorageDownError("storage_unavailable", detail) from error


def _answer(cause: BaseException) -> tuple[int, str]:
    if not isinstance(cause, boto.ClientError):
        return 0, ""
    status = cause.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
    return status, str(cause.response.get("Error", {}).get("Code") or status)


def _is_absent_entry(cause: BaseException) -> bool:
    """s3fs raises this itself when asked for the size of an absent object."""
    return isinstance(cause, FileNotFoundError) and cause.errno is None


def _refusal(status: int, code: str) -> str | None:
    """The store's own message stays in the log, since it may name accounts and keys."""
    if code in TRANSIENT_CODES or status in TRANSIENT_STATUSES:
        return None
    told = f" ({code[:60]})"
    for word, remedy in REMEDIES.items():
        if word in code.lower():
            return remedy.format(told)
    if status >= 500 and status not in PERMANENT_STATUSES:
        return None
    if status in (401, 403):
        return DENIED.format(told)
    return f"The store refuses the request{told}. Check THETA_STORAGE_URL and the AWS_* variables."


def _local_refusal(cause: BaseException) -> str | None:
    if isinstance(cause, boto.SSLError):
        if isinstance(getattr(cause.kwargs["error"], "os_error", None), ssl.SSLEOFError):
            return None
        return (
            "The store's TLS certificate is not trusted, or it does not speak TLS. Check "
            "AWS_ENDPOINT_URL, or set AWS_CA_BUNDLE."
        )
    if isinstance(cause, BROKEN_CONNECTION):
        return None
    if isinstance(cause, boto.NoCredentialsError | boto.PartialCredentialsError):
        return DENIED.format("")
    return (
        f"The store's client cannot work ({type(cause).__name__}). Check THETA_STORAGE_URL and "
        "the AWS_* variables. The log has more."
    )
