"""The OpenAPI document."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from flask import Blueprint, Flask
from flask_smorest import Api
from marshmallow.validate import Range

from service.api import examples, problems
from service.api.access import scope_of
from service.api.routing import MORE_PARAMETERS, Routes
from service.api.schemas import fields, replies, typed

SUMMARY = "From a table to a trained, explained, served model in two calls."
# Relative to the document, so that it holds behind a proxy.
SERVERS = [{"url": "./"}]


def register(app: Flask, blueprints: Iterable[Blueprint]) -> None:
    about = {"title": "Theta", "version": version("theta-service"), "openapi_version": "3.1.0"}
    info = {"description": f"{SUMMARY}\n\n{examples.JOURNEY}"}
    api = Api(app, spec_kwargs={**about, "info": info, "servers": SERVERS})
    api.spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    api.ma_plugin.converter.add_attribute_function(_describe_field)
    _describe_errors(api)
    for name, schema in typed.COMPONENTS.items():
        api.spec.components.schema(name, schema)
    for blueprint in blueprints:
        (api if isinstance(blueprint, Routes) else app).register_blueprint(blueprint)
    document = app.extensions["openapi"] = api.spec.to_dict()
    _complete_operations(app, api, document)
    examples.add_to_job_form(document["components"]["schemas"]["JobForm"])


def _describe_errors(api: Api) -> None:
    """flask-smorest would describe them as application/json, in a shape of its own."""
    content = {problems.MIMETYPE: {"schema": replies.Problem}}
    for name in ("DEFAULT_ERROR", "UNPROCESSABLE_ENTITY", "UNPROCESSABLE_CONTENT"):
        problem = {"description": "What went wrong, and the remedy.", "content": content}
        api.spec.components.response(name, problem, lazy=True)


def _describe_field(converter: Any, field: object, **_: Any) -> dict[str, Any]:
    if isinstance(field, fields.Either):
        words = [{"const": word} for word in field.words]
        return {"oneOf": [*words, *map(converter.field2property, field.others)]}
    if isinstance(field, fields.Label):
        return {"type": ["string", "number", "boolean"]}
    if isinstance(field, fields.NumberOrRow):
        return {"type": ["number", "array"], "items": {"type": "number"}}
    if isinstance(field, typed.Typed):
        return field.schema
    return _open_ends(getattr(field, "validators", ()))


def _open_ends(validators: Iterable[object]) -> dict[str, Any]:
    """apispec describes every range as if it included its ends."""
    ends = {}
    for check in validators:
        if isinstance(check, Range) and not check.min_inclusive:
            ends["exclusiveMinimum"] = check.min
        if isinstance(check, Range) and not check.max_inclusive:
            ends["exclusiveMaximum"] = check.max
    return ends


def _complete_operations(app: Flask, api: Api, document: dict[str, Any]) -> None:
    for rule in app.url_map.iter_rules():
        scope = scope_of(app.view_functions[rule.endpoint])
        path = api.flask_plugin.flaskpath2openapi(rule.rule)
        operations = document["paths"].get(path, {})
        for method in {each.lower() for each in rule.methods or ()} & operations.keys():
            operation = operations[method]
            operation["security"] = [{"key": [scope]}] if scope else []
            own = operation.setdefault("parameters", [])
            own += operation.pop(MORE_PARAMETERS, ())
            for parameter in (*operations.get("parameters", ()), *own):
                _complete_parameter(parameter)
            if "requestBody" in operation:
                examples.add_to_body(path, operation["requestBody"])


def _complete_parameter(parameter: dict[str, Any]) -> None:
    examples.add_to_parameter(parameter)
    # In a query, an object is one text. OpenAPI would send each of its keys as an option.
    if parameter["schema"].get("type") == "object":
        parameter["schema"] = {"type": "string"}
