"""The one family of errors. Each has a stable code, and a detail that names cause and remedy."""

import errno
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from service.remedies import Message, Remedy, mention

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class ThetaError(Message, Exception):
    status = 500

    def __init__(self, code: str, detail: str, remedies: Sequence[Remedy] = ()) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.remedies = remedies

    def __str__(self) -> str:
        return self.detail

    def to_json(self) -> dict[str, Any]:
        remedies = [asdict(remedy) for remedy in self.remedies]
        return {"code": self.code, "detail": self.detail, "remedies": remedies}


class InvalidInputError(ThetaError):
    status = 422


class TooLargeError(ThetaError):
    status = 413


class BadRequestError(ThetaError):
    status = 400


class UnauthorizedError(ThetaError):
    status = 401


class ForbiddenError(ThetaError):
    status = 403


class NotFoundError(ThetaError):
    status = 404


class ConflictError(ThetaError):
    status = 409


class BusyError(ThetaError):
    status = 429


class UnavailableError(ThetaError):
    status = 503


class StorageFullError(ThetaError):
    status = 507

    def __init__(
        self,
        code: str = "storage_full",
        detail: str = "The disk is full, so nothing was stored. Delete datasets or add space.",
    ) -> None:
        super().__init__(code, detail)


class DataDirectoryError(UnavailableError):
    """The data directory is gone, read-only, failing or hung."""

    @classmethod
    def because(cls, cause: str) -> DataDirectoryError:
        detail = f"The data directory cannot be used: {cause}. Check THETA_DATA_DIR."
        return cls("data_dir_unusable", detail)


class SetupError(ThetaError):
    """A reason why a command cannot start, for whoever runs it."""


def invalid_option(detail: str, *remedies: Remedy) -> InvalidInputError:
    return InvalidInputError("invalid_option", detail, remedies)


def misused(option: str, fault: str, *remedies: Remedy) -> InvalidInputError:
    """`fault` goes on from "The option …"."""
    subject = mention(option)
    return invalid_option(f"{subject} {fault}", subject, *remedies)
