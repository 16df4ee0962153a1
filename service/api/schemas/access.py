"""Requests and replies about aliases and keys."""

from typing import Any

from marshmallow import Schema, ValidationError, validates_schema
from marshmallow.fields import DateTime, Float, Integer, List, String
from marshmallow.validate import Length, Range

from service.actions.keys import MAX_MODELS
from service.actions.scopes import SCOPES
from service.api.schemas.fields import Number, about, choice, count
from service.api.schemas.replies import ALWAYS, OR_NULL, Reply, Resource
from service.api.schemas.requests import check_printable
from service.api.schemas.typed import Typed
from service.notices import Notice


class AliasRequest(Schema):
    version = count(1, 999_999_999, "The version to point at. Default: where the alias points.")
    threshold = Number(
        validate=Range(0, 1),
        allow_none=True,
        metadata=about("In place of the version's own, which null restores. Default: as it is."),
    )

    @validates_schema
    def check_given(self, given: dict[str, Any], **_: Any) -> None:
        if not given:
            raise ValidationError("Give a version, a threshold or both.", "version")


class Alias(Reply):
    name = String(**ALWAYS)
    alias = String(**ALWAYS)
    version = Integer(**ALWAYS)
    model = String(**ALWAYS)
    threshold = Float(**OR_NULL, metadata=about("Null where the version's own applies."))


class MovedAlias(Alias):
    warnings = Typed(list[Notice], required=False)


class Move(Resource):
    version = Integer(**OR_NULL, metadata=about("Null if the alias was deleted."))
    threshold = Float(**OR_NULL)
    previous_version = Integer(**OR_NULL, metadata=about("Null if the alias was made."))
    previous_threshold = Float(**OR_NULL)
    key = String(**ALWAYS, metadata=about("The key's id, or `environment` for THETA_API_KEY."))


class KeyRequest(Schema):
    scope = choice(SCOPES, "What the key may do.", required=True)
    label = String(validate=check_printable, metadata=about("What the key is for."))
    models = List(
        String(),
        validate=Length(1, MAX_MODELS),
        metadata=about("The only model names that the key reaches. Not for `admin`."),
    )


class Key(Resource):
    scope = choice(SCOPES, "What the key may do.", **ALWAYS)
    label = String(**OR_NULL)
    models = List(String(), **OR_NULL, metadata=about("The names that it is limited to, if any."))
    revoked_at = DateTime(**OR_NULL)


class NewKey(Key):
    key = String(**ALWAYS, metadata=about("The secret. It is shown this once."))
