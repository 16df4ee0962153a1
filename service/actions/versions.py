"""How a name's new version differs from its last, which callers of that name will notice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from service.actions.backend import Backend
from service.model import Model
from service.notices import Notice, quoted
from service.store import models
from service.store.records import Document, ModelRecord
from service.table import fold

CODES = ("target_changed", "features_changed", "classes_changed", "threshold_changed")


def with_changes(backend: Backend, model: Model, name: str | None) -> Model:
    """An imported model loses such warnings, which were about a version somewhere else."""
    with backend.database.reading() as session:
        last = models.find(session, name, False, ModelRecord.description) if name else None
    changes = _changes(last.outline, model.outline(), f"{name}@{last.version}") if last else ()
    warnings = [*changes, *(notice for notice in model.warnings if notice.code not in CODES)]
    return model if warnings == list(model.warnings) else replace(model, warnings=warnings)


def _changes(old: Document, new: Document, last: str) -> Iterator[Notice]:
    if fold(old["target"] or "") != fold(new["target"] or ""):
        now, before = (repr(each["target"]) if each["target"] else "none" for each in (new, old))
        detail = f"The target is {now}, and in {last} it was {before}."
        yield Notice("target_changed", detail, [*filter(None, [new["target"], old["target"]])])
    added = _beyond(new["features"], old["features"])
    lost = _beyond(old["features"], new["features"])
    if added or lost:
        yield Notice("features_changed", _differ("features", added, lost, last), [*added, *lost])
    if _labels(old) != _labels(new):
        yield Notice("classes_changed", _class_change(_labels(old), _labels(new), last))
    if old["threshold"] != new["threshold"] and None not in (old["threshold"], new["threshold"]):
        detail = (
            f"The threshold is {new['threshold']:g}, and in {last} it was {old['threshold']:g}."
        )
        yield Notice("threshold_changed", detail)


def _beyond(names: list[str], others: list[str]) -> list[str]:
    known = set(map(fold, others))
    return [name for name in names if fold(name) not in known]


def _labels(outline: Document) -> list[tuple[bool, object]]:
    """Python holds True and 1 to be equal, and a caller's program may not."""
    return [(isinstance(label, bool), label) for label in outline["classes"] or ()]


def _class_change(old: list[tuple[bool, object]], new: list[tuple[bool, object]], last: str) -> str:
    if set(old) == set(new):
        order = quoted(label for _, label in new)
        return f"Classes and probabilities are in another order than in {last}: {order}."
    added, lost = [c[1] for c in new if c not in old], [c[1] for c in old if c not in new]
    return _differ("classes", added, lost, last)


def _differ(what: str, added: Sequence[object], lost: Sequence[object], last: str) -> str:
    clauses = [f"adds {quoted(added)}"] * bool(added) + [f"drops {quoted(lost)}"] * bool(lost)
    return f"The {what} differ from those of {last}: this version {' and '.join(clauses)}."
