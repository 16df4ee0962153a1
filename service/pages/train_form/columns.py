"""The form's table of columns: which are used, as what type and with what shape."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, unquote

from werkzeug.datastructures import MultiDict

from service.errors import InvalidInputError
from service.pages.train_form.fields import CLUSTERS, FIELDS, spelled
from service.store.records import DatasetRecord
from service.table import fold
from service.table.cells.names import match

Texts = MultiDict[str, str]

BENDS = {
    "curve": "a curve",
    "up": "only up",
    "down": "only down",
    "curve up": "a curve, only up",
    "curve down": "a curve, only down",
}
# A column in one of these fields is learned from only if that is asked for as well.
ROLES = {
    "target": "It is predicted.",
    "exposure": "It is the exposure.",
    "trials": "It is the trials.",
    "weights": "It weighs the rows.",
    "counts": "It counts the rows.",
    "validation.group": "It keeps rows together.",
    "errors.cluster": "It clusters the errors.",
}
IDENTIFIER = "It looks like an identifier, which says nothing of new rows."
EMPTY = "It has no values."
ABSENT = "It is not a column of this data."


def key_of(name: str) -> str:
    """A browser would rewrite the line ends in a name."""
    return quote(name, safe="")


@dataclass(frozen=True)
class Column:
    name: str
    # None for a name that the options have and the data has not.
    type: str | None = None
    # Why it is not used unless it is asked for.
    reason: str = ABSENT
    examples: Sequence[object] = ()
    levels: Sequence[str] = ()

    @property
    def key(self) -> str:
        return key_of(self.name)


class Columns:
    """Those of all the datasets that a job learns from."""

    def __init__(self, datasets: Sequence[DatasetRecord]) -> None:
        self.are_joined = len(datasets) > 1
        self.by_name: dict[str, Column] = {}
        earlier: dict[str, str] = {}
        for about in (dataset.description for dataset in datasets):
            for place, profile in enumerate(about["columns"]):
                self._add(earlier.get(fold(profile["name"]), profile["name"]), place, about)
            earlier = {fold(name): name for name in self.by_name}

    def _add(self, name: str, place: int, about: Mapping[str, Any]) -> None:
        profile, known = about["columns"][place], self.by_name.get(name)
        is_empty = profile["missing"] == about["rows"]
        reason = IDENTIFIER if profile["identifier"] else EMPTY if is_empty else ""
        if known is None or known.reason == EMPTY:
            examples = [row[place] for row in about["preview"][:3]]
            levels = list(profile.get("levels") or ())
            self.by_name[name] = Column(name, profile["type"], reason, examples, levels)
        elif reason == IDENTIFIER:
            self.by_name[name] = replace(known, reason=reason)

    def key(self, name: str) -> str:
        """Options may spell a name in any way that a job would take."""
        if name not in self.by_name:
            with suppress(InvalidInputError):
                names = list(self.by_name)
                name = names[match([name], names)[0]]
        return key_of(name)

    def rows(self, texts: Texts) -> list[Column]:
        """With the names that the form has and the data has not."""
        named = dict.fromkeys(map(unquote, texts.getlist("column")))
        return [*self.by_name.values(), *(Column(n) for n in named if n not in self.by_name)]

    def fill(self, options: Mapping[str, Any], texts: Texts) -> None:
        """`texts` already has the fields that give columns their roles."""
        types = {self.key(name): type for name, type in options.get("types", {}).items()}
        excluded = set(map(self.key, options.get("exclude", ())))
        own = {column.key: column for column in self.by_name.values()}
        if "features" in options:
            texts["listed"], used = "on", list(map(self.key, options["features"]))
        else:
            used = [key for key, column in own.items() if _is_usual(column, key in types)]
        taken = _taken(texts) if "features" in options else set()
        for key in (key for key in used if key not in excluded):
            texts[f"use.{key}"] = "on"
            if key in taken:
                texts[f"also.{key}"] = "on"
        curves = dict.fromkeys(map(self.key, options.get("curves", ())), "curve")
        ways = {self.key(name): way for name, way in options.get("monotone", {}).items()}
        levels = {self.key(name): level for name, level in options.get("reference", {}).items()}
        for key in curves | ways:
            texts[f"bend.{key}"] = f"{curves.get(key, '')} {ways.get(key, '')}".strip()
        texts.update({f"type.{key}": type for key, type in types.items()})
        texts.update({f"reference.{key}": spelled(level) for key, level in levels.items()})
        named = [texts.get(name, "") for name, f in FIELDS.items() if f.kind.endswith("column")]
        keys = dict.fromkeys([*own, *used, *curves, *ways, *levels, *named])
        texts.setlist("column", [key for key in keys if key not in ("", CLUSTERS)])
        texts.setlist("typed", list(types))
        texts.setlist("excluded", sorted(excluded))

    def read(self, texts: Texts) -> dict[str, Any]:
        """A column that the form did not show, as of a dataset just added, is left to the job."""
        shown, taken = set(texts.getlist("column")), _taken(texts)
        typed, excluded = set(texts.getlist("typed")), set(texts.getlist("excluded"))
        is_listed = must_list = "listed" in texts
        used, unused, types, shaped = [], [], {}, []
        for column in self.rows(texts):
            key, name = column.key, column.name
            type = texts.get(f"type.{key}") or column.type
            if column.type and (type != column.type or key in typed):
                types[name] = type
            is_usual = _is_usual(column, name in types) and key not in taken
            is_ticked = f"{'also' if key in taken else 'use'}.{key}" in texts
            if key not in shown:
                is_ticked = is_usual and not is_listed
            if key == texts.get("target"):
                continue
            if is_ticked and (column.type or is_listed):
                used.append(name)
                must_list |= not is_usual
            elif column.type and key not in taken:
                # Joined to others, an identifier may no longer look like one.
                unused += [name] if is_usual or self.are_joined or key in excluded else []
            if is_ticked or not column.type:
                shaped.append(column)
        chosen = {"features": used} if must_list else {"exclude": unused} if unused else {}
        details = {"types": types, **_shapes(shaped, texts)}
        return chosen | {option: value for option, value in details.items() if value}


def _shapes(columns: Sequence[Column], texts: Texts) -> dict[str, Any]:
    bends = {each.name: texts.get(f"bend.{each.key}", "").split() for each in columns}
    levels = {each.name: texts.get(f"reference.{each.key}", "").strip() for each in columns}
    return {
        "curves": [name for name, bend in bends.items() if "curve" in bend],
        "monotone": {name: way for name, bend in bends.items() for way in bend if way != "curve"},
        "reference": {name: level for name, level in levels.items() if level},
    }


def _is_usual(column: Column, is_typed: bool) -> bool:
    """Whether a job uses it unasked. Giving an identifier a type says that it is none."""
    return not column.reason or (is_typed and column.reason == IDENTIFIER)


def _taken(texts: Texts) -> set[str]:
    return {texts[role] for role in ROLES if texts.get(role)}
