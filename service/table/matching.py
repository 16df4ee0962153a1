"""The columns of several datasets, matched by name, and the one type that each has in them all."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from service.errors import InvalidInputError
from service.table.cells.names import fold
from service.table.cells.notation import unit_key
from service.table.chunk import ColumnType
from service.table.description import ColumnProfile, Description
from service.table.limits import check_width
from service.table.options import ColumnSpec, Spelling
from service.table.profile.kinds import MIN_TYPE_SHARE
from service.table.stored.joined import CLASH_REMEDIES


@dataclass(frozen=True)
class Matched:
    spec: ColumnSpec
    # By the label of each dataset in which it has values. Empty if there is a clash.
    profiles: Mapping[str, ColumnProfile]
    # The datasets that do not have it at all.
    absent: Sequence[str]
    clash: str | None


def match_columns(datasets: Mapping[str, Description]) -> list[Matched]:
    """In the order, and under the names, in which they first appear."""
    twins = {key for each in datasets.values() for key in _twins(each)}
    found: dict[str, dict[str, ColumnProfile]] = {}
    for label, description in datasets.items():
        for column in description.columns:
            key = column.name if fold(column.name) in twins else fold(column.name)
            found.setdefault(key, {})[label] = column
    check_width(len(found))
    return [_matched(profiles, datasets) for profiles in found.values()]


def _twins(description: Description) -> list[str]:
    """Where one dataset has both `a` and `A`, only the exact spelling tells them apart."""
    counts = Counter(fold(column.name) for column in description.columns)
    return [key for key, count in counts.items() if count > 1]


def _matched(found: Mapping[str, ColumnProfile], datasets: Mapping[str, Description]) -> Matched:
    first = next(iter(found.values()))
    # The type of a column with no values was only a guess.
    filled = {label: column for label, column in found.items() if column.distinct}
    absent = [label for label in datasets if label not in found]
    if not filled:
        return Matched(ColumnSpec(first.name, first.type, first.spelling), {}, absent, None)
    try:
        kind = _common_type(filled, datasets)
    except InvalidInputError as error:
        return Matched(ColumnSpec(first.name, "number"), {}, absent, error.detail)
    spelling = _common_spelling(kind, list(filled.values()))
    return Matched(ColumnSpec(first.name, kind, spelling), filled, absent, None)


def _common_type(
    filled: Mapping[str, ColumnProfile], datasets: Mapping[str, Description]
) -> ColumnType:
    holdings = {_holding(column): label for label, column in filled.items()}
    types = {column.type for column in filled.values()}
    if len(holdings) == 1:
        return types.pop() if len(types) == 1 else "category"
    if holdings.keys() == {"numbers", "words"} and _are_levels(filled, datasets):
        return "category"
    (one, here), (other, there), *_ = holdings.items()
    name = filled[here].name
    words = filled[holdings["words"]].levels or () if "words" in holdings else ()
    example = next((f", such as {word[:80]!r}," for word in words if not _is_numeral(word)), "")
    one, other = (held + example * (held == "words") for held in (one, other))
    raise InvalidInputError(
        "datasets_differ",
        f"Column {name!r} holds {one} in {here}, but {other} in {there}. Upload one again so that "
        f"they agree, with {CLASH_REMEDIES[0]} or {CLASH_REMEDIES[1]}; or exclude it.",
    )


def _holding(column: ColumnProfile) -> str:
    if column.type != "number":
        return "dates" if column.type == "date" else "words"
    if column.spelling.clock:
        return "times of day"
    return f"numbers of {unit_key(unit)}" if (unit := column.spelling.unit) else "numbers"


def _are_levels(filled: Mapping[str, ColumnProfile], datasets: Mapping[str, Description]) -> bool:
    """Whether numbers beside words are codes, and not measurements beside mistakes."""
    cells = {label: datasets[label].rows - column.missing for label, column in filled.items()}
    numbers = {label: column for label, column in filled.items() if column.type == "number"}
    if any(column.spelling.bounds for column in numbers.values()):
        return False
    words = {label: column for label, column in filled.items() if label not in numbers}
    if all(column.spelling.decimal for column in words.values()):
        return True
    told = {
        notice.code
        for label, column in words.items()
        for notice in datasets[label].warnings
        if column.name in notice.columns
    }
    levels = [level for column in words.values() for level in column.levels or ()]
    are_whole = all(
        float(end or 0).is_integer() for c in numbers.values() for end in (c.min, c.max)
    )
    if "codes" in told or any(column.identifier for column in words.values()):
        return are_whole
    strays = sum(
        count
        for column in words.values()
        for level, count in (column.levels or {}).items()
        if not _is_numeral(level)
    )
    # So few words would be refused in one file too, and many numbers make no useful levels.
    are_few = all(column.distinct <= max(20, 2 * len(levels)) for column in numbers.values())
    return are_whole and are_few and strays > (1 - MIN_TYPE_SHARE) * sum(cells.values())


def _is_numeral(level: str) -> bool:
    return level.lstrip("-").replace(".", "", 1).isdigit()


def _common_spelling(kind: ColumnType, columns: Sequence[ColumnProfile]) -> Spelling:
    """Where they differ, requests are most likely to be written like the last dataset."""
    spellings = [column.spelling for column in reversed(columns)]
    na = list(dict.fromkeys(word for column in columns for word in column.spelling.na))
    if kind == "number":
        last, bounds = spellings[0], any(each.bounds for each in spellings)
        return Spelling(last.decimal, na=na, unit=last.unit, bounds=bounds, clock=last.clock)
    if kind == "date":
        ordered = next((each for each in spellings if each.dates), spellings[0])
        zoned = any(each.zoned for each in spellings)
        return Spelling(
            dates=ordered.dates,
            na=na,
            local=zoned or all(each.local for each in spellings),
            zoned=zoned,
            year_first=ordered.year_first,
            serial=any(each.serial for each in spellings),
        )
    are_numbers, boolean = all(s.decimal for s in spellings), all(s.boolean for s in spellings)
    return Spelling("." if are_numbers else None, boolean=boolean, na=na)
