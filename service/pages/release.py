"""The list of models, a name's versions and aliases, and deleting a version."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from flask import Blueprint, g, request
from werkzeug import Response
from werkzeug.datastructures import MultiDict

from service.actions import aliases, catalogue, models, predictions
from service.actions.versions import CODES as CHANGES
from service.api import validation
from service.api.routing import backend
from service.api.schemas.access import AliasRequest
from service.errors import ConflictError, InvalidInputError, NotFoundError, ThetaError
from service.notices import Notice
from service.pages import new_rows, report, use
from service.pages.access import signed_in
from service.pages.advice import advice
from service.pages.rendering import HOME, paging, see, show
from service.store.aliases import Alias
from service.store.records import ModelRecord
from service.store.resources import Page, Paging

routes = Blueprint("release", __name__)
routes.register_blueprint(use.routes)

ALIAS = AliasRequest()
MOVES_PER_PAGE = 20
REFUSALS = (ConflictError, InvalidInputError, NotFoundError)


@routes.app_template_global()
def ties_of(record: ModelRecord) -> catalogue.Ties:
    return catalogue.ties(backend(), record)


@routes.get("/models")
@signed_in("predict")
def index() -> Response:
    if ref := request.args.get("ref", "").strip():
        try:
            predictions.serve(backend(), ref)
        except NotFoundError as error:
            return show("find", error)
        # By the ref itself, since an alias may bring its own threshold.
        return see(f"/ui/models/{ref}{'/use' if 'file' in request.args else ''}")
    if not g.key.allows("write"):
        return show("find")
    page = catalogue.newest(backend(), paging())
    entries = catalogue.entries(backend(), page.items)
    return show("models", page=page, entries=entries, headline=report.headline)


@routes.get("/models/<ref>/versions")
@signed_in("write")
def versions(ref: str) -> Response:
    return _versions(models.get(backend(), ref))


@routes.post("/models/<ref>/aliases")
@signed_in("write")
def move_alias(ref: str) -> Response:
    record, form = models.get(backend(), ref), request.form
    name, alias = record.name or record.id, form.get("alias", "").strip().removeprefix("@")
    try:
        wish = _wish(form)
        if "new" in form:
            _check_is_free(name, alias, wish)
        moved, warnings = aliases.move(backend(), name, alias, g.key.id, **wish)
    except REFUSALS as error:
        return _versions(record, error)
    own = "" if moved.threshold is None else f", with a threshold of {moved.threshold:g}"
    done = f"{name}@{alias} now points at version {moved.version}{own}."
    return see(f"/ui/models/{record.id}/versions", note=_with(done, warnings))


@routes.post("/models/<ref>/aliases/remove")
@signed_in("write")
def remove_alias(ref: str) -> Response:
    record, alias = models.get(backend(), ref), request.form.get("alias", "")
    with suppress(NotFoundError):  # A second click finds it gone.
        aliases.delete(backend(), record.name or record.id, alias, g.key.id)
    done = f"{record.name}@{alias} was removed. Its history below can bring it back."
    return see(f"/ui/models/{record.id}/versions", note=done)


@routes.post("/models/<ref>/versions/delete")
@signed_in("write")
def delete(ref: str) -> Response:
    """If aliases hold the version, it asks what is to become of them."""
    try:
        record = models.get(backend(), ref)
    except NotFoundError:
        return see(HOME, note="That model has been deleted already.")
    name, warnings = record.name, []
    try:
        warnings = _let_go(record)
        models.delete(backend(), ref)
    except (ConflictError, InvalidInputError) as error:
        if not (name and _holders(record)):
            raise
        others = [each for each in catalogue.versions(backend(), name) if each != record.version]
        return show("held", error, record=record, holders=_holders(record), others=others)
    done = f"Version {record.version} of {name} was deleted." if name else "The model was deleted."
    remains = name and catalogue.versions(backend(), name)
    return see(f"/ui/models/{name}/versions" if remains else HOME, note=_with(done, warnings))


def _let_go(record: ModelRecord) -> list[Notice]:
    """Only the aliases that the person was asked about are moved or removed."""
    asked, heir, warnings = request.form.getlist("holder"), request.form.get("heir", ""), []
    for held in (each for each in _holders(record) if each.alias in asked):
        if heir == "none":
            aliases.delete(backend(), held.name, held.alias, g.key.id)
        else:
            wish = validation.load_text(ALIAS, MultiDict({"version": heir}))
            warnings += aliases.move(backend(), held.name, held.alias, g.key.id, **wish)[1]
    return warnings


def _holders(record: ModelRecord) -> Sequence[Alias]:
    return catalogue.ties(backend(), record).aliases


def _wish(form: MultiDict[str, str]) -> dict[str, Any]:
    """What was left as it stood is not sent, so an old page undoes nobody's move."""
    wish = {}
    if (version := form.get("version", "")) != form.get("version_shown"):
        wish = validation.load_text(ALIAS, MultiDict({"version": version}))
    if (threshold := form.get("threshold", "").strip()) != form.get("threshold_shown"):
        wish["threshold"] = new_rows.threshold(threshold)
    return wish


def _check_is_free(name: str, alias: str, wish: dict[str, Any]) -> None:
    """Or making an alias could move one that programs rely on."""
    for taken in aliases.of_name(backend(), name):
        is_same = (taken.version, taken.threshold) == (wish.get("version"), wish.get("threshold"))
        if taken.alias == alias and not is_same:
            detail = f"{name}@{alias} exists already, at version {taken.version}."
            raise ConflictError("alias_taken", f"{detail} Move it, or choose another name.")


def _with(done: str, warnings: Sequence[Notice]) -> str:
    return " ".join([done, *map(advice, warnings)])


def _versions(record: ModelRecord, error: ThetaError | None = None) -> Response:
    page, context = Page([record], None), dict[str, Any]()
    if name := record.name:
        page, named = models.page(backend(), paging(), name=name), aliases.of_name(backend(), name)
        cursor = request.args.get("moves", type=int)
        earlier = Paging(MOVES_PER_PAGE, cursor if cursor and 0 < cursor < 2**31 else None)
        numbers = {*catalogue.versions(backend(), name), *(each.version or 0 for each in named)}
        context = {
            "aliases": named,
            "numbers": sorted({*numbers, record.version or 0}, reverse=True),
            "last_moves": catalogue.last_moves(backend(), named),
            "moves": catalogue.moves(backend(), name, earlier),
        }
    entries = catalogue.entries(backend(), page.items)
    context |= {"entries": entries, "headline": report.headline, "changes": CHANGES}
    return show("versions", error, record=record, page=page, **context)
