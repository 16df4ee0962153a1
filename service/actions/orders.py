"""What a job is asked to do, with all that `like` stands for filled in."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from service.actions import datasets, models, resolving
from service.actions.backend import Backend
from service.actions.serving import ServedModel
from service.errors import InvalidInputError, NotFoundError, invalid_option
from service.notices import quoted
from service.store import lineage
from service.store.records import ID, Document, ModelRecord
from service.table import ColumnSpec, Description, ReadOptions
from service.training import inheritance

# Holds options to the request's schema, since an imported model's may be anything.
Vet = Callable[[Document], Document]


@dataclass(frozen=True)
class Order:
    datasets: Sequence[str]
    options: Document
    name: str | None
    like: str | None = None
    inherited: Document = field(default_factory=dict)
    # The columns of the model that it is like.
    usual: Sequence[ColumnSpec] = ()

    def reading(self, asked: Document) -> ReadOptions:
        """For a file that comes with the job. Read as numbers first, codes would lose zeros."""
        na = list(dict.fromkeys(word for column in self.usual for word in column.spelling.na))
        return ReadOptions(**{"na": na or None, **asked, "types": self.options.get("types")})

    def fitted_to(self, table: Description) -> Order:
        """For stored datasets, which were not read with the model in mind."""
        inheritance.check_stand_ins(self.options, self.usual, table)
        typed = inheritance.with_usual_types(self.options, self.usual, table)
        return replace(self, options=dict(typed))

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """A refusal may be of an option that its reader never wrote."""
        try:
            yield
        except InvalidInputError as error:
            named = [
                key for key, value in self.inherited.items() if _is_in(error.detail, key, value)
            ]
            if not named:
                raise
            origin = f"From like came {quoted(named)}: give another value, or null to leave it out."
            raise InvalidInputError(
                error.code, f"{error.detail} {origin}", error.remedies
            ) from None


def resolve(backend: Backend, request: Document, vet: Vet, has_file: bool = False) -> Order:
    """`request` has the options with `dataset`, `name` and `like`."""
    given = dict(request)
    ref, name, named = (given.pop(key, None) for key in ("like", "name", "dataset"))
    refs = [named] if isinstance(named, str) else named or []
    if ref is None:
        return Order(refs, given, name)

    served = resolving.serve(backend, ref)
    if (theirs := options_in_use(backend, served)) is None:
        raise InvalidInputError(
            "no_options",
            f"{ref!r} was imported from a file that does not record its job's options. Train "
            "without like: the model shows its target, features and threshold.",
        )
    if "name" not in request and not ID.fullmatch(ref):
        name = served.name
    if not (refs or has_file):
        refs = _own_datasets(backend, models.get(backend, served.id))
    kept = inheritance.inherited(theirs, given)
    usual = inheritance.usual_columns(served.model, given)
    order = Order(refs, {}, name, served.id, kept, usual)
    with order.explaining():
        options = vet(kept) | {key: value for key, value in given.items() if value is not None}
        _check_validation(backend, kept, refs)
    return replace(order, options=options)


def options_in_use(backend: Backend, served: ServedModel) -> Document | None:
    """Through an alias that has a threshold, with that one."""
    options, threshold = (
        options_of(backend, served.id, served.model.options),
        served.model.threshold,
    )
    if options is not None and threshold != models.get(backend, served.id).outline.get("threshold"):
        options["threshold"] = threshold
    return options


def options_of(
    backend: Backend, model_id: str, documented: Mapping[str, object] | None
) -> Document | None:
    """Its record has them if it was trained here, even by 0.1.0, whose documents do not."""
    with backend.database.reading() as session:
        recorded = lineage.options_of(session, model_id)
    found = documented if recorded is None else recorded
    return None if found is None else dict(found)


def _own_datasets(backend: Backend, model: ModelRecord) -> list[str]:
    ids = lineage.dataset_ids(model)
    if not (ids and all(_exists(backend, each) for each in ids)):
        raise invalid_option("Give a dataset: those that the model learned from are not all here.")
    return ids


def _check_validation(backend: Backend, kept: Document, refs: Sequence[str]) -> None:
    split = kept.get("validation")
    if not (held_out := isinstance(split, dict) and split.get("dataset")):
        return
    if not _exists(backend, held_out):
        raise invalid_option(f"The validation dataset {held_out!r} is no longer here.")
    if held_out in (datasets.get(backend, ref).id for ref in refs):
        raise invalid_option(f"The validation dataset {held_out!r} is now trained on as well.")


def _exists(backend: Backend, ref: str) -> bool:
    try:
        return bool(datasets.get(backend, ref))
    except NotFoundError:
        return False


def _is_in(detail: str, key: str, value: object) -> bool:
    """Whether a message names an option, or one of the columns in it."""
    names = value if isinstance(value, list | dict) else [value]
    return bool(re.search(rf"\b{re.escape(key)}\b", detail)) or any(
        isinstance(name, str) and f"column {name!r}" in detail for name in names
    )
