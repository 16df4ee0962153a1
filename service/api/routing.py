"""What every route is built from."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, NoReturn, cast
from urllib.parse import urlencode

import orjson
from flask import Response, current_app, request
from flask_smorest import Blueprint
from marshmallow import Schema, ValidationError
from webargs.flaskparser import FlaskParser

from service.actions.backend import Backend
from service.api import bodies, validation
from service.api.links import relative
from service.errors import InvalidInputError
from service.notices import quoted
from service.store.records import Resource, Scope
from service.store.resources import Page

MORE_PARAMETERS = "x-more-parameters"


class Parser(FlaskParser):
    """Reads JSON whatever its Content-Type, and refuses what it does not know."""

    def load_json(self, req: Any, schema: Schema) -> Any:
        return bodies.json_body()

    def load_querystring(self, req: Any, schema: Schema) -> Any:
        return validation.from_text(schema, req.args)

    def handle_error(self, error: ValidationError, req: Any, schema: Schema, **_: Any) -> NoReturn:
        [messages] = error.messages_dict.values()
        raise validation.refusal(schema, messages)


class Routes(Blueprint):  # type: ignore[misc]
    """A group of API routes. Views return `reply(...)`; `.response` only documents its shape."""

    ARGUMENTS_PARSER = Parser(unknown=None)

    def __init__(self, *arguments: Any, scope: Scope = "admin", **options: Any) -> None:
        """`scope` is what a key needs for the routes that do not name their own."""
        super().__init__(*arguments, **options)
        self._scope = scope

    def add_url_rule(self, rule: str, endpoint: str | None, view: Any, **options: Any) -> None:
        vars(view).setdefault("scope", self._scope)
        super().add_url_rule(rule, endpoint, view, **options)

    def arguments(self, schema: Any, *, location: str = "json", **options: Any) -> Any:
        parse = super().arguments(schema, location=location, **options)

        def declare(view: Callable[..., Any]) -> Any:
            if location == "query":
                vars(view)["query"] = schema
            return parse(view)

        return declare

    @staticmethod
    def doc(**description: Any) -> Any:
        """flask-smorest would put `parameters` in place of the query's, so they are set aside."""
        if "parameters" in description:
            description[MORE_PARAMETERS] = description.pop("parameters")
        return Blueprint.doc(**description)


def backend() -> Backend:
    return cast(Backend, current_app.extensions["backend"])


def dumps(document: object) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


def reply(document: object, status: int = 200, location: str | None = None) -> Response:
    headers = {"Location": relative(location)} if location else None
    return Response(dumps(document), status, headers, content_type="application/json")


def reply_page[R: Resource](page: Page[R], render: Callable[[R], Mapping[str, Any]]) -> Response:
    query = urlencode({**request.args, "cursor": page.cursor})
    following = None if page.cursor is None else relative(f"{request.path}?{query}")
    return reply({"items": [render(item) for item in page.items], "next": following})


def no_content() -> Response:
    return Response(status=204)


def prefers(mimetype: str) -> bool:
    return request.accept_mimetypes.best_match(["application/json", mimetype]) == mimetype


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def is_abandoned() -> bool:
    """Whether the client has gone, or this process has been told to stop."""
    return bool(request.environ["asgi.scope"]["is_abandoned"]())


def note_route() -> None:
    """Metrics go by the rule and not by the path, which anyone can vary without end."""
    if request.url_rule:
        request.environ["asgi.scope"]["route"] = request.url_rule.rule


def refuse_stray_query() -> None:
    if not (request.args and request.endpoint and request.path.startswith("/v1/")):
        return
    if not hasattr(current_app.view_functions[request.endpoint], "query"):
        raise InvalidInputError(
            "invalid_option", f"This route takes no query options. Remove {quoted(request.args)}."
        )


def forbid_sniffing(response: Response) -> Response:
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response
