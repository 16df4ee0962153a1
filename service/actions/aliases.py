"""Aliases: where they point, their thresholds, and how they moved."""

from collections.abc import Sequence
from types import EllipsisType

from service.actions.backend import Backend
from service.actions.models import is_name
from service.errors import ConflictError, InvalidInputError, NotFoundError, invalid_option
from service.notices import Notice
from service.remedies import Remedy
from service.store import aliases, models, resources
from service.store.aliases import Alias
from service.store.database import Session
from service.store.records import ModelRecord
from service.store.records.aliases import MoveRecord
from service.store.resources import Page, Paging


def of_name(backend: Backend, name: str) -> Sequence[Alias]:
    with backend.database.reading() as session:
        models.get(session, _plain(name))
        return aliases.of_name(session, name)


def get(backend: Backend, name: str, alias: str) -> Alias:
    _check(name, alias)
    with backend.database.reading() as session:
        return _get(session, name, alias)


def history(backend: Backend, name: str, alias: str, paging: Paging) -> Page[MoveRecord]:
    _check(name, alias)
    with backend.database.reading() as session:
        if not resources.find(session, MoveRecord, name=name, alias=alias):
            _get(session, name, alias)
        return resources.page(session, MoveRecord, paging, name=name, alias=alias)


def move(
    backend: Backend,
    name: str,
    alias: str,
    key_id: str,
    version: int | None = None,
    threshold: float | EllipsisType | None = ...,
) -> tuple[Alias, list[Notice]]:
    """What is left out stays as it is. A threshold of None is the version's own."""
    _check(name, alias)
    with backend.cache.changing() as session:
        models.lock_name(session, name)
        before = aliases.find(session, name, alias)
        version = version or _get(session, name, alias).version
        model, warnings = models.get(session, f"{name}@{version}"), []
        if threshold is ...:
            threshold = before.threshold if before else None
            if before and before.model != model.id:
                warnings = _carry_over(threshold, models.get(session, before.model), model)
        if threshold is not None and model.outline["threshold"] is None:
            raise invalid_option(
                f"{name}@{version} has no threshold: only a model of two classes does. "
                "Leave it out."
            )
        after = Alias(name, alias, version, model.id, threshold)
        # A request that is sent again is no second move.
        if after != before:
            aliases.put(session, before, after, key_id)
    return after, warnings


def delete(backend: Backend, name: str, alias: str, key_id: str) -> None:
    _check(name, alias)
    with backend.cache.changing() as session:
        models.lock_name(session, name)
        aliases.remove(session, _get(session, name, alias), key_id)


def _carry_over(threshold: float | None, old: ModelRecord, new: ModelRecord) -> list[Notice]:
    """Says what becomes of the threshold, on a move that does not mention it."""
    was, own, ref = old.outline["threshold"], new.outline["threshold"], f"{new.name}@{new.version}"
    if threshold is None:
        if None in (was, own) or was == own:
            return []
        detail = f"The threshold was {was:g} and is now {own:g}, that of {ref}."
        fix = Remedy("Give the alias a `threshold` to fix it", "threshold", [was], "consider")
        return [Notice("threshold_changed", f"{detail} {fix}.", remedies=[fix])]
    if own is None or any(old.outline[key] != new.outline[key] for key in ("target", "classes")):
        fix = Remedy("Send `threshold` too: null to drop it", "threshold", action="remove")
        raise ConflictError(
            "threshold_does_not_carry",
            f"The alias has the threshold {threshold:g}, and {ref} has another target or other "
            f"classes. {fix}, or for two classes give a number.",
            [fix],
        )
    if threshold == own:
        return []
    detail = f"The alias keeps its threshold of {threshold:g}, in place of the {own:g} of {ref}."
    fix = Remedy("Send a `threshold` of null", "threshold", action="remove")
    return [Notice("threshold_kept", f"{detail} {fix} to drop it.", remedies=[fix])]


def _get(session: Session, name: str, alias: str) -> Alias:
    if (found := aliases.find(session, name, alias)) is None:
        raise models.not_found(f"{name}@{alias}")
    return found


def _plain(name: str) -> str:
    if not is_name(name):
        raise NotFoundError("not_found", f"Aliases belong to a name, and {name!r} is not one.")
    return name


def _check(name: str, alias: str) -> None:
    if not models.ALIAS.fullmatch(alias):
        raise InvalidInputError(
            "invalid_alias",
            f"{alias!r} cannot be an alias: use a letter, then up to 63 letters, digits and ._-",
        )
    _plain(name)
