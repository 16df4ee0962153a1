"""Columns whose usual reading is probably wrong, and which only the user can settle."""

from service.errors import InvalidInputError
from service.notices import quoted
from service.remedies import retype
from service.table.cells.dates import spell_date
from service.table.cells.numerals import are_one_currency
from service.table.profile.evidence import Evidence


def mixed_units(name: str, evidence: Evidence) -> InvalidInputError | None:
    if not are_one_currency(evidence.currencies):
        cause = f"the currencies {quoted(sorted(evidence.currencies))}"
    elif evidence.fits["bare percentage"]:
        cause = "percentages, where 5% is 0.05, with numbers above 1"
    else:
        return None
    fixes = [retype(name, "number"), retype(name, "category", "{}")]
    remedy = (
        f"Write all its cells in one way; or {fixes[0]} to take the numbers as they "
        f"stand, or {fixes[1]}."
    )
    return InvalidInputError("mixed_units", f"Column {name!r} mixes {cause}. {remedy}", fixes)


def days_without_year(name: str, evidence: Evidence) -> InvalidInputError | None:
    """Jan-01 to Jan-31 are hardly the Januaries of 31 years."""
    years = [int(spell_date(days)[:4]) for days in evidence.ends.get("month", ())]
    if not (years and years[0] == 2001 and 2028 <= years[1] <= 2031):
        return None
    fixes = [retype(name, "date"), retype(name, "category", "{}")]
    detail = (
        f"Column {name!r} holds cells such as {evidence.examples['month'].text!r}, which seem to "
        f"be days with no year. Write the year; or {fixes[0]} if they are months and "
        f"years, or {fixes[1]}."
    )
    return InvalidInputError("ambiguous_date", detail, fixes)


def may_start_with_year(evidence: Evidence) -> bool:
    """Of dates such as 24-Jan-01: whether the last field runs through a month as days would."""
    last = evidence.span("last field")
    return last > max(3 * evidence.span("first field"), 26) and evidence.ends["last field"][1] <= 31
