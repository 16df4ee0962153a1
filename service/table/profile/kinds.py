"""From one column's evidence to its type, and the notation in which its cells are written."""

from collections.abc import Iterator
from dataclasses import replace

from service.notices import Notice
from service.remedies import retype
from service.table.cells.levels import is_id_name
from service.table.cells.notation import unit_key
from service.table.cells.numerals import MARKS
from service.table.chunk import ColumnType
from service.table.options import ColumnSpec, Spelling
from service.table.profile.evidence import MAX_VALUES, Evidence
from service.table.profile.hints import is_date_name, is_postcode_name
from service.table.profile.twins import are_numbered

# A column with this share of numbers or dates is one, and its other cells are mistakes.
MIN_TYPE_SHARE = 0.95


def kind_of(name: str, evidence: Evidence) -> ColumnType:
    if is_postcode(name, evidence):
        return "category"
    if max(evidence.share("compact date"), evidence.share("serial")) >= MIN_TYPE_SHARE:
        return "date"
    if are_numbered(evidence) and evidence.share("number") >= MIN_TYPE_SHARE:
        return "category"
    if evidence.share("number") >= MIN_TYPE_SHARE or not evidence.filled:
        return "category" if _has_codes(name, evidence) and has_no_mark(evidence) else "number"
    if evidence.share("clock") >= MIN_TYPE_SHARE or _are_measures(evidence):
        return "number"
    # One word among measurements is a mistake too, in a table too small to reach the share.
    if evidence.fits["number"] == evidence.filled - 1 >= 4 and not has_no_mark(evidence):
        return "number"
    versions = 0 if is_date_name(name) else evidence.share("version")
    dated = (
        evidence.share("date")
        + evidence.share("compact date")
        + evidence.share("serial")
        - versions
    )
    return "date" if dated >= MIN_TYPE_SHARE else "category"


def is_postcode(name: str, evidence: Evidence) -> bool:
    return bool(evidence.fits["number"] and not evidence.fits["fraction"]) and is_postcode_name(
        name
    )


def are_quoted_codes(evidence: Evidence) -> bool:
    """Of strings that could have been sent as numbers. Many programs quote exact decimals."""
    are_amounts = not has_no_mark(evidence) and _are_varied(evidence)
    return evidence.fits["quoted"] == evidence.fits["number"] > 0 and not are_amounts


def has_no_mark(evidence: Evidence) -> bool:
    return len(evidence.best(MARKS)) > 1 and "number" not in evidence.examples


def with_number_notation(spelling: Spelling, evidence: Evidence) -> Spelling:
    if evidence.share("clock") > 0.5:
        return replace(spelling, clock=True)
    return replace(spelling, unit=_unit(evidence), bounds=bool(evidence.fits["bound"]))


def notation_notices(spec: ColumnSpec, evidence: Evidence) -> Iterator[Notice]:
    name, spelling = spec.name, spec.spelling
    fix = retype(name, "category", "{} keeps the cells as words", "consider")
    if spelling.clock:
        detail = f"Column {name!r} holds times, which were read as hours: 17:30 is 17.5."
        yield Notice("time_of_day", f"{detail} {fix}.", [name], remedies=[fix])
    if spelling.unit:
        detail = f"Column {name!r} was read as numbers, without their unit {spelling.unit!r}."
        yield Notice("units", f"{detail} {fix}.", [name], remedies=[fix])
    if spelling.bounds:
        detail = (
            f"In column {name!r}, a bound such as {evidence.examples['bound'].text[:80]!r} was "
            f"read as that number, in {evidence.fits['bound']:,} of {evidence.filled:,} cells."
        )
        yield Notice("bounds", f"{detail} {fix}.", [name], remedies=[fix])


def serial_notices(spec: ColumnSpec, evidence: Evidence) -> Iterator[Notice]:
    name = spec.name
    if spec.spelling.serial:
        detail = f"The numbers in {name!r} were read as a spreadsheet's dates: 44930 is 2023-01-04."
        fix = retype(name, "number")
        yield Notice("assumed_dates", f"{detail} If they are not, {fix}.", [name], remedies=[fix])
    elif spec.type == "number" and evidence.share("day count") >= MIN_TYPE_SHARE:
        detail = f"Column {name!r} was read as numbers, but is named like a date."
        fix = retype(name, "date")
        detail += f" If 44930 would mean 2023-01-04, as in a spreadsheet, {fix}."
        yield Notice("serial_dates", detail, [name], remedies=[fix])


def _are_measures(evidence: Evidence) -> bool:
    """Bounds alone, such as <=50K and >50K, are classes. So are 3G and 4G, or just two values."""
    fits = evidence.fits
    readable = fits["number"] + fits["measure"]
    if readable < MIN_TYPE_SHARE * evidence.filled or fits["bound"] == readable:
        return False
    if not fits["unit"]:
        return True
    is_pair = len(evidence.values) <= 2 < evidence.filled / 2
    are_codes = fits["lettered"] == fits["unit"] and not _are_varied(evidence)
    return bool(_unit(evidence)) and not is_pair and not are_codes


def _unit(evidence: Evidence) -> str | None:
    """The one that every number has, but for zeros: beside 12k, a bare 500 is not 500k."""
    fits = evidence.fits
    is_throughout = fits["unit"] + fits["zero"] >= fits["number"] + fits["measure"]
    is_one = len(set(map(unit_key, evidence.units))) == 1
    return min(evidence.units) if is_one and is_throughout else None


def _are_varied(evidence: Evidence) -> bool:
    return len(evidence.values) > min(MAX_VALUES - 1, max(evidence.filled / 2, 3))


def _has_codes(name: str, evidence: Evidence) -> bool:
    """Very long numbers, such as nanoseconds, are quantities if they differ even as doubles."""
    codes, long = evidence.fits["code"], evidence.fits["long"]
    vary = evidence.filled > 2 and evidence.fits["distinct long"] >= 0.75 * long
    return codes > (long if vary and not is_id_name(name) else 0)
