"""API keys: making, checking and revoking them."""

import hashlib
import secrets
from collections.abc import Sequence
from pathlib import Path

from service.actions.backend import Backend
from service.actions.models import is_name
from service.actions.scopes import Key
from service.errors import UnauthorizedError, invalid_option
from service.store import resources
from service.store.clock import Now
from service.store.database import Session
from service.store.files import sync
from service.store.records import KeyRecord, Scope, new_id
from service.store.resources import Page, Paging

ADMIN_FILE = "admin.key"
MAX_MODELS = 100


def digest(secret: str) -> str:
    # Keys are long and random, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def authorize(backend: Backend, secret: str, needed: Scope) -> Key:
    known, hashed = backend.cache.get().keys, digest(secret)
    if hashed not in known:
        known[hashed] = _look_up(backend, hashed)
    known[hashed].require(needed)
    return known[hashed]


def _look_up(backend: Backend, hashed: str) -> Key:
    # THETA_API_KEY is never stored, so that changing it is the end of the old one.
    configured = backend.settings.api_key
    if configured and secrets.compare_digest(hashed, digest(configured)):
        return Key("environment", "admin")
    with backend.database.reading() as session:
        record = resources.find(session, KeyRecord, digest=hashed, revoked_at=None)
    if record is None:
        raise UnauthorizedError("unauthorized", "This key is unknown or has been revoked.")
    return Key.of(record)


def create(
    backend: Backend, scope: Scope, label: str | None = None, models: Sequence[str] | None = None
) -> tuple[KeyRecord, str]:
    """The record, and the secret, which cannot be had again."""
    secret, limit = _new_secret(), None if models is None else _limit(scope, models)
    with backend.database.writing() as session:
        return _add(session, secret, scope, label, limit), secret


def _limit(scope: Scope, names: Sequence[str]) -> list[str]:
    if scope == "admin":
        raise invalid_option(
            "An admin key can make any other key, so it cannot be limited to some models. "
            "Use the scope 'write' or 'predict'."
        )
    if not 0 < len(names) <= MAX_MODELS:
        raise invalid_option(f"A key can be limited to from 1 to {MAX_MODELS} model names.")
    for name in names:
        if not is_name(name):
            raise invalid_option(f"{name!r} is not a model's name. Give no id, version or alias.")
    return sorted(set(names))


def get(backend: Backend, key_id: str) -> KeyRecord:
    with backend.database.reading() as session:
        return resources.get(session, KeyRecord, key_id)


def page(backend: Backend, paging: Paging) -> Page[KeyRecord]:
    with backend.database.reading() as session:
        return resources.page(session, KeyRecord, paging, revoked_at=None)


def revoke(backend: Backend, key_id: str) -> None:
    with backend.cache.changing() as session:
        if (key := resources.get(session, KeyRecord, key_id)).revoked_at is None:
            key.revoked_at = Now()


def ensure_admin_key(backend: Backend) -> Path | None:
    """Makes the first key if one is needed. Gives the file that holds a working key, if any."""
    if backend.settings.api_key:
        return None
    file = backend.settings.data_dir / ADMIN_FILE
    with backend.database.setting_up() as session:
        if not file.exists():
            if resources.find(session, KeyRecord, label=ADMIN_FILE, revoked_at=None):
                return None
            _write_secret(file)
        if not (secret := file.read_text().strip()):
            return None
        key = resources.find(session, KeyRecord, digest=digest(secret))
        key = key or _add(session, secret, "admin", ADMIN_FILE)
        return None if key.revoked_at else file


def _write_secret(file: Path) -> None:
    draft = file.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_text(_new_secret() + "\n")
    sync(draft)
    draft.rename(file)
    sync(file.parent)


def _new_secret() -> str:
    return f"theta_{secrets.token_urlsafe(32)}"


def _add(
    session: Session, secret: str, scope: Scope, label: str | None, models: list[str] | None = None
) -> KeyRecord:
    fields = {"digest": digest(secret), "scope": scope, "label": label, "models": models}
    return resources.add(session, KeyRecord(id=new_id("key"), **fields))
