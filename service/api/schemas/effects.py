"""The reply of /effects."""

from marshmallow.fields import Boolean, Float, Integer, List, Nested, Raw, String

from service.api.schemas.fields import NumberOrRow, about, choice
from service.api.schemas.replies import ALWAYS, OR_NULL, Reply
from service.api.schemas.typed import Typed
from service.evaluation.tables import Basis


class EffectRow(Reply):
    """With three or more classes, it also names its `class`."""

    at = List(Raw(metadata={"type": ["number", "string"]}), **ALWAYS)
    effect = Float(**OR_NULL)
    ci_low = Float(**OR_NULL)
    ci_high = Float(**OR_NULL)


class EffectTable(Reply):
    axes = List(String(), **ALWAYS)
    interval = Typed(Basis | None)
    complete = Boolean(**ALWAYS, metadata=about("Whether it has all levels, words and classes."))
    rows = List(Nested(EffectRow), **ALWAYS)


class Effect(Reply):
    name = String(**ALWAYS)
    kind = choice(("column", "pair", "product"), "A product is of three or more.", **ALWAYS)
    columns = List(String(), **ALWAYS)
    importance = Float(**ALWAYS, metadata=about("The mean absolute contribution to the score."))
    degrees_of_freedom = Float(**OR_NULL, metadata=about("Effective, of curves and pairs."))
    tables = List(Nested(EffectTable), **ALWAYS, metadata=about("They add up."))


class Effects(Reply):
    link = String(**ALWAYS)
    baseline = NumberOrRow(**ALWAYS, metadata=about("The score of the average training row."))
    confidence = Float(**ALWAYS)
    importance = choice(("measured", "estimated"), "Estimated where none is stored.", **ALWAYS)
    items = List(Nested(Effect), **ALWAYS)
    total_items = Integer(**ALWAYS)
    next = String(**OR_NULL)
