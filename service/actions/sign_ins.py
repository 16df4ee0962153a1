"""A browser shows a key once, and from then on a random token that stands for it.

Sign-ins are rows, so every host knows them. Each is sealed to its key, and the key is looked up
at every request: revoking it, or changing THETA_API_KEY, ends the sign-in.
"""

import hmac
import secrets

from service.actions import keys
from service.actions.backend import Backend
from service.actions.scopes import Key
from service.store import resources, sign_ins
from service.store.database import Session
from service.store.records import KeyRecord

LIFETIME_SECONDS = 12 * 3600


def new_token() -> str:
    return secrets.token_urlsafe(32)


def signed(token: str, message: str) -> str:
    """What only the token's holder can make of the message."""
    return hmac.new(token.encode(), message.encode(), "sha256").hexdigest()


def begin(backend: Backend, secret: str) -> str:
    """Gives the token."""
    key, token = keys.authorize(backend, secret, "predict"), new_token()
    seal = signed(token, keys.digest(secret))
    with backend.database.writing() as session:
        sign_ins.add(session, keys.digest(token), key.id, seal, LIFETIME_SECONDS)
    return token


def key_of(backend: Backend, token: str) -> Key | None:
    with backend.database.reading() as session:
        if (sign_in := sign_ins.find(session, keys.digest(token))) is None:
            return None
        key, hashed = _current(backend, session, sign_in.key_id)
    return key if hmac.compare_digest(sign_in.seal, signed(token, hashed)) else None


def end(backend: Backend, token: str) -> None:
    with backend.database.writing() as session:
        sign_ins.remove(session, keys.digest(token))


def _current(backend: Backend, session: Session, key_id: str) -> tuple[Key | None, str]:
    """The key that has this id now, and its digest."""
    if record := resources.find(session, KeyRecord, id=key_id):
        return None if record.revoked_at else Key.of(record), record.digest
    configured = backend.settings.api_key
    return (Key(key_id, "admin"), keys.digest(configured)) if configured else (None, "")
