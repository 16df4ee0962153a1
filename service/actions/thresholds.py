"""A loaded model at an alias's threshold.

Each view shares its original's `__dict__`, and its slots hide the few fields that differ. So what
either builds or counts later is the other's too, and nothing is held twice.
"""

from service.actions.serving import ServedModel
from service.model import Model
from service.notices import Notice


class _ModelView(Model):
    __slots__ = ("threshold", "warnings")


class _ServedView(ServedModel):
    __slots__ = ("model",)


def at_threshold(served: ServedModel, threshold: float) -> ServedModel:
    model = served.model
    if threshold == model.threshold:
        return served
    detail = (
        f"The threshold {threshold:g} is an alias's. "
        f"The metrics were measured in training, at {model.threshold:g}."
    )
    warnings = [*model.warnings, Notice("alias_threshold", detail)]
    changed = _view(_ModelView, model, threshold=threshold, warnings=warnings)
    return _view(_ServedView, served, model=changed)


def _view[View](kind: type[View], original: object, **own: object) -> View:
    view = object.__new__(kind)
    for name, value in {"__dict__": vars(original), **own}.items():
        object.__setattr__(view, name, value)
    return view
