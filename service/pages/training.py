"""The form that trains a model, empty or filled in from a job or a model."""

from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, request
from werkzeug import Response

from service.actions import datasets, jobs, models, origins
from service.actions.origins import Origin
from service.api import validation
from service.api.routing import backend
from service.errors import BusyError, ConflictError, InvalidInputError, NotFoundError, ThetaError
from service.pages.access import signed_in
from service.pages.rendering import filled, once, paging, see, show
from service.pages.train_form import answers, columns, fields
from service.pages.train_form.columns import Columns, Texts
from service.pages.train_form.summary import options_in_words
from service.store.records import DatasetRecord, JobRecord, ModelRecord
from service.store.resources import Paging
from service.table import Description, fold

routes = Blueprint("training", __name__)
routes.add_app_template_global(options_in_words)

REFUSALS = (InvalidInputError, NotFoundError, ConflictError, BusyError)


@routes.app_template_global()
def train_again(source: JobRecord | ModelRecord) -> dict[str, Any]:
    """The addresses that start from a job or a model, and the advice that there is for it."""
    if isinstance(source, JobRecord):
        query, origin = f"job={source.id}", origins.of_job(backend(), source)
    else:
        query, origin = f"model={source.id}", origins.of_model(backend(), source.id)
    left = origins.remaining(backend(), origin.dataset_ids)
    elsewhere = f"/ui/train?{query}"
    return {
        "form": f"/ui/datasets/{left[0].id}/train?{query}" if left else elsewhere,
        "elsewhere": elsewhere,
        "advice": origin.advice,
        "is_whole": 0 < len(left) == len(origin.dataset_ids),
    }


@routes.get("/train")
@signed_in("write")
def choose_dataset() -> Response:
    origin = _origin()
    own = origin.dataset_ids if origin else ()
    return show(
        "train_where",
        origin=origin,
        is_lost=origin and not origins.remaining(backend(), own),
        page=datasets.page(backend(), paging()),
        query=_query(),
    )


@routes.get("/datasets/<id>/train")
@signed_in("write")
def form(id: str) -> Response:
    if _query() and not origins.if_there(datasets.get, backend(), id):
        return see(f"/ui/train?{_query()}")
    dataset = datasets.get(backend(), id)
    return _form(dataset, _filled(dataset))


@routes.post("/datasets/<id>/train")
@signed_in("write")
def train(id: str) -> Response:
    dataset = datasets.get(backend(), id)
    texts = _filled(dataset) if "at_once" in request.form else request.form
    if "redraw" in texts:
        return _form(dataset, texts)
    try:
        chosen = [datasets.get(backend(), each) for each in _chosen(dataset, texts)]
        given = answers.read(texts, Columns(chosen))
        if rival := _rival(given, texts):
            return _form(dataset, texts, rival=rival)
        order = {**_like(given, texts), **given, "dataset": [each.id for each in chosen]}
        job = jobs.submit(backend(), order, dict, once())
    except REFUSALS as error:
        return _form(dataset, texts, error)
    return see(f"/ui/jobs/{job.id}")


def _query() -> str:
    return urlencode(filled(request.args, ["job", "model", "advice"]))


def _origin() -> Origin | None:
    if job := request.args.get("job"):
        origin = origins.of_job(backend(), jobs.get(backend(), job))
    elif ref := request.args.get("model"):
        origin = origins.of_model(backend(), ref)
    else:
        return None
    return origin.advised() if request.args.get("advice") else origin


def _filled(dataset: DatasetRecord) -> Texts:
    origin = _origin() or Origin({}, None, ())
    own = origin.dataset_ids if dataset.id in origin.dataset_ids else [dataset.id]
    if request.args.get("add"):
        own = list(dict.fromkeys([*origin.dataset_ids, dataset.id]))
    chosen = origins.remaining(backend(), own)
    # An imported model's options may be anything.
    validation.load(answers.OPTIONS, origin.options)
    options = origin.options_for(Description.from_json(dataset.description))
    table = Columns(chosen)
    texts = answers.fill(options | {"name": origin.name or ""}, table)
    # A column that the model used may look like an identifier in one month's rows alone.
    for column in origin.usual if "features" not in options else ():
        texts[f"use.{table.key(column.name)}"] = "on"
    texts.update({f"dataset.{each.id}": "on" for each in chosen})
    texts.setlist("offered", list(origin.dataset_ids))
    texts["like"], texts["lost"] = origin.like or "", str(len(own) - len(chosen) or "")
    return texts


def _chosen(dataset: DatasetRecord, texts: Texts) -> list[str]:
    """The ids of the datasets to learn from, in the form's order."""
    ids = [name.removeprefix("dataset.") for name in texts if name.startswith("dataset.")]
    return ids if dataset.id in ids else [dataset.id, *ids]


def _aims_alike(model: ModelRecord, given: dict[str, Any]) -> bool:
    return fold(model.outline.get("target") or "") == fold(given.get("target", ""))


def _rival(given: dict[str, Any], texts: Texts) -> ModelRecord | None:
    """The model of another target whose name would be taken over, unless that was agreed to."""
    newest = origins.if_there(models.get, backend(), given["name"]) if "name" in given else None
    if newest is None or _aims_alike(newest, given) or texts.get("take_over") == newest.id:
        return None
    return newest


def _like(given: dict[str, Any], texts: Texts) -> dict[str, Any]:
    """The form has every option, so the model gives only its classes and its way of reading."""
    model = origins.if_there(models.get, backend(), texts.get("like", ""))
    if model is None or not _aims_alike(model, given):
        return {}
    removed = dict.fromkeys(answers.OPTIONS.fields)
    if not texts.get("typed"):
        del removed["types"]  # Null would also drop the check of the model's missing values.
    return removed | {"like": model.id}


def _form(
    dataset: DatasetRecord,
    texts: Texts,
    error: ThetaError | None = None,
    rival: ModelRecord | None = None,
) -> Response:
    chosen = origins.remaining(backend(), _chosen(dataset, texts))
    table = Columns(chosen)
    named = [*texts.getlist("offered"), *texts.getlist("validation.dataset")]
    recent = datasets.page(backend(), Paging()).items
    offered = {each.id: each for each in (*chosen, *origins.remaining(backend(), named), *recent)}
    fault = answers.field_at_fault(error, texts, table) if error else None
    folded = [each.name for group in fields.SECTIONS.values() for each in group]
    response = show(
        "train",
        error,
        dataset=dataset,
        chosen=chosen,
        offered=offered,
        texts=texts,
        rows=table.rows(texts),
        shown=set(texts.getlist("column")),
        taken={texts.get(name): words for name, words in reversed(columns.ROLES.items())},
        has_more=fault in folded or any(map(texts.get, folded)),
        others=answers.others(texts),
        fault=fault,
        rival=rival,
        query=_query(),
        models=[] if _query() else models.page(backend(), Paging()).items,
        form=fields,
        roles=columns.ROLES,
        bends=columns.BENDS,
    )
    if rival:
        response.status_code = ConflictError.status
    return response
