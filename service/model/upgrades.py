"""Each step turns a model document into one of the next format. A released step never changes."""

# ruff: noqa: UP013

from collections.abc import Callable, Iterator
from typing import Any, NotRequired, TypedDict

import msgspec

Fields = dict[str, Any]

# What the step reads of format 1, so that a damaged document is refused by the field's name.
_Column = TypedDict("_Column", {"name": str, "type": str})
_Quantity = TypedDict("_Quantity", {"column": str, "missing_share": float})
_Factor = TypedDict("_Factor", {"cycle": str | None})
_Target = TypedDict("_Target", {"classes": list[Any], "guess": list[float]})


class _Plan(msgspec.Struct, forbid_unknown_fields=True):
    columns: list[_Column]
    quantities: list[_Quantity]
    factors: list[_Factor]
    vocabularies: list[Fields]
    degree: int
    intercept: bool
    every_level: bool


class _Format1(TypedDict):
    plan: _Plan
    target: _Target | None
    diagnosis: NotRequired[Fields | None]


def _to_terms_and_a_family(old: Fields) -> Fields:
    msgspec.convert(old, _Format1)
    plan, target = old["plan"], old["target"]
    if target:
        classes = len(target["classes"])
        name = {0: "gaussian", 2: "binomial"}.get(classes, "multinomial")
        family = {"name": name, "classes": classes} if classes > 2 else {"name": name}
        target = {**target, "family": family}
        target["baseline"] = target.pop("guess")
    plan = {"columns": plan["columns"], "terms": list(_terms(plan))}
    diagnosis = old.get("diagnosis") and {**old["diagnosis"], "better": None}
    return {**old, "plan": plan, "target": target, "diagnosis": diagnosis}


def _terms(plan: Fields) -> Iterator[Fields]:
    """In the order of the design, so that every coefficient keeps its place."""
    dates = {column["name"] for column in plan["columns"] if column["type"] == "date"}
    quantities = [{**each, "is_date": each["column"] in dates} for each in plan["quantities"]]
    options = {name: plan[name] for name in ("degree", "intercept")}
    yield {"kind": "numbers", "quantities": quantities, **options}
    for each in quantities:
        if 0 < each["missing_share"] < 1:
            yield {"kind": "missing", "column": each["column"], "share": each["missing_share"]}
    for index, factor in enumerate(plan["factors"]):
        has_reference = (plan["intercept"] or index) and not plan["every_level"]
        unused = ("pooled", "has_missing") if factor["cycle"] else ("cycle",)
        yield {
            "kind": "calendar" if factor["cycle"] else "category",
            "reference": 0 if has_reference else None,
            **{name: value for name, value in factor.items() if name not in unused},
        }
    for vocabulary in plan["vocabularies"]:
        yield {"kind": "text", **vocabulary, "topical": plan["every_level"]}


# The first is from format 1.
UPGRADES: list[Callable[[Fields], Fields]] = [_to_terms_and_a_family]
