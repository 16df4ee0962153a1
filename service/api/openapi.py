"""The OpenAPI document, and the page that shows it from local assets."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from flask import Blueprint, Flask, Response
from flask_smorest import Api
from flask_swagger_ui import get_swaggerui_blueprint
from marshmallow.validate import Range

from service.api import problems
from service.api.access import public, scope_of
from service.api.routing import Routes, reply
from service.api.schemas import fields, replies

DESCRIPTION = "From a table to a trained, explained, served model in two calls."


class Document(Api):  # type: ignore[misc]
    def _register_responses(self) -> None:
        """flask-smorest would describe errors as application/json, in a shape of its own."""
        content = {problems.MIMETYPE: {"schema": replies.Problem}}
        for name in ("DEFAULT_ERROR", "UNPROCESSABLE_ENTITY", "UNPROCESSABLE_CONTENT"):
            problem = {"description": "What went wrong, and the remedy.", "content": content}
            self.spec.components.response(name, problem, lazy=True)


def register(app: Flask, blueprints: Iterable[Blueprint]) -> None:
    about = {"title": "Theta", "version": version("theta-service"), "openapi_version": "3.1.0"}
    api = Document(app, spec_kwargs={**about, "info": {"description": DESCRIPTION}})
    api.spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    api.ma_plugin.converter.add_attribute_function(_describe_field)
    for blueprint in blueprints:
        (api if isinstance(blueprint, Routes) else app).register_blueprint(blueprint)
    document = api.spec.to_dict()
    _add_security(app, api, document)
    _serve(app, document)


def _describe_field(converter: Any, field: object, **_: Any) -> dict[str, Any]:
    if isinstance(field, fields.Either):
        others = map(converter.field2property, filter(None, (field.number, field.options)))
        return {"oneOf": [{"const": field.word}, *others]}
    if isinstance(field, fields.Label):
        return {"type": ["string", "number", "boolean"]}
    if isinstance(field, fields.NumberOrRow):
        return {"type": ["number", "array"], "items": {"type": "number"}}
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


def _add_security(app: Flask, api: Api, document: dict[str, Any]) -> None:
    for rule in app.url_map.iter_rules():
        scope = scope_of(app.view_functions[rule.endpoint])
        operations = document["paths"].get(api.flask_plugin.flaskpath2openapi(rule.rule), {})
        for method in {each.lower() for each in rule.methods or ()} & operations.keys():
            operations[method]["security"] = [{"key": [scope]}] if scope else []


def _serve(app: Flask, document: dict[str, Any]) -> None:
    @app.get("/openapi.json")
    @public
    def openapi() -> Response:
        return reply(document)

    # Left to itself, the page would send the document's address to a public validator.
    options = {"app_name": "Theta", "validatorUrl": None, "layout": "BaseLayout"}
    app.register_blueprint(get_swaggerui_blueprint("/docs", "/openapi.json", options))
    page = public(app.view_functions["swagger_ui.show"])
    app.add_url_rule("/docs", "docs", page)
