"""The curves, pairs and directions that a job asks for, held against its features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from service.errors import invalid_option, misused
from service.features.terms.calendar import CYCLES
from service.notices import quoted
from service.table import ColumnProfile
from service.table.cells.names import match
from service.training.options import Options

DIRECTIONS = {"up": 1, "down": -1}


@dataclass(frozen=True)
class Wishes:
    """None leaves the choice to the data. A side of a pair is a column, or a date's cycle."""

    curves: Sequence[str] | None = None
    pairs: Sequence[tuple[str, str]] | None = None
    monotone: Mapping[str, int] = field(default_factory=dict)

    @property
    def allow_a_line(self) -> bool:
        return not (self.curves or self.pairs or self.monotone)


def wishes_of(options: Options, features: Sequence[ColumnProfile], classes: int) -> Wishes | None:
    """None for a plain linear job."""
    if not options.has_shapes:
        return None
    if options.monotone and classes > 2:
        raise misused("monotone", "needs one score, and so at most two classes.")

    found, side = partial(_feature, features), partial(_side, features)
    monotone = {}
    for name, direction in (options.monotone or {}).items():
        if (column := found(name, "monotone", "number")).spelling.clock:
            raise invalid_option(f"{column.name!r} is a time of day, which cannot be monotone.")
        monotone[column.name] = DIRECTIONS[direction]
    unnamed: list[str] | None = None if options.shape == "auto" else []
    curves = unnamed if options.curves is None else options.curves
    curves = curves and [found(name, "curves", "number", "date").name for name in curves]
    if options.pairs is None:
        return Wishes(curves, None if unnamed is None else [], monotone)
    pairs = {frozenset(pair): pair for pair in ((side(a), side(b)) for a, b in options.pairs)}
    if same := [a for a, b in pairs.values() if a == b]:
        raise invalid_option(f"A pair needs two columns. Put {quoted(same)} in curves instead.")
    return Wishes(curves, list(pairs.values()), monotone)


def _feature(
    features: Sequence[ColumnProfile], name: str, option: str, *types: str
) -> ColumnProfile:
    column = features[match([name], [each.name for each in features])[0]]
    if column.type not in types:
        need = f"needs a column of the type {' or '.join(types)}"
        raise misused(option, f"{need}, and {column.name!r} is a {column.type}.")
    return column


def _side(features: Sequence[ColumnProfile], name: str) -> str:
    stem, _, cycle = name.rpartition(":")
    if cycle in CYCLES and all(each.name != name for each in features):
        return f"{_feature(features, stem, 'pairs', 'date', 'number').name}:{cycle}"
    return _feature(features, name, "pairs", "number", "date", "category").name
