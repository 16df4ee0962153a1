"""Makes a request with an Idempotency-Key safe to repeat.

The idempotency record commits with the resource, so a retry cannot create a second one.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from service.actions.backend import Backend
from service.errors import ConflictError, InvalidInputError, NotFoundError
from service.store import idempotency, resources
from service.store.database import Session
from service.store.records import Resource

KEPT_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Ticket:
    """`digest` identifies the caller and the Idempotency-Key, and `fingerprint` the request.

    One that is `renewable` makes another resource once its first has been deleted.
    """

    digest: str
    fingerprint: str
    renewable: bool = False


class DuplicateRequestError(Exception):
    """Another request with this ticket committed first."""


def once[R: Resource](
    backend: Backend, ticket: Ticket | None, kind: type[R], make: Callable[[], R]
) -> R:
    """The resource of an earlier request with this ticket, else `make()`, which calls `stamp`."""
    while not (earlier := ticket and _made_before(backend, ticket, kind)):
        with suppress(DuplicateRequestError):
            return make()
    return earlier


def stamp(session: Session, ticket: Ticket | None, resource_id: str) -> None:
    if ticket and not idempotency.add(session, ticket.digest, ticket.fingerprint, resource_id):
        raise DuplicateRequestError


def _made_before[R: Resource](backend: Backend, ticket: Ticket, kind: type[R]) -> R | None:
    with backend.database.reading() as session:
        if (record := idempotency.find(session, ticket.digest)) is None:
            return None
        if record.fingerprint != ticket.fingerprint:
            raise InvalidInputError(
                "idempotency_key_reused",
                f"This Idempotency-Key made {record.resource_id} from a different request. "
                "Use a new key for each new request.",
            )
        try:
            return resources.get(session, kind, record.resource_id)
        except NotFoundError:
            if not ticket.renewable:
                raise ConflictError(
                    "already_deleted",
                    f"This Idempotency-Key made {record.resource_id}, which has been deleted "
                    "since. Use a new key to make another.",
                ) from None
    with backend.database.writing() as session:
        idempotency.forget(session, ticket.digest, record.resource_id)
    return None
