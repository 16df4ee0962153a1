"""One number in two spellings, such as 3.1 and 3.10, which may be two versions or sections."""

import re
from collections.abc import Iterator

from service.notices import Notice
from service.remedies import retype
from service.table.cells.column import Cells
from service.table.profile.evidence import MAX_SPELLINGS, Evidence

_PADDED = re.compile(r"[0-9]+[.,](?:[0-9]*[1-9]0+|00+)")
_MINOR_VERSIONS = frozenset(map(str, range(1, 20)))
# These rows are enough to show that most columns have many values.
_SAMPLE_ROWS = MAX_SPELLINGS + 20
# Up to here, Python's set is quicker than a call of Polars.
_MAX_LISTED_ROWS = 1000


def note_spellings(evidence: Evidence, cells: Cells) -> None:
    """Adds the different cells of a column with fractions, if they are few."""
    if cells.mark:
        texts = set(cells.series.head(_SAMPLE_ROWS).to_list())
        if len(texts) <= MAX_SPELLINGS + 1:
            is_short = len(cells.series) <= _MAX_LISTED_ROWS
            listed = cells.series if is_short else cells.series.unique().head(MAX_SPELLINGS + 3)
            texts = set(listed.to_list())
    else:
        texts = set(cells.others.texts[: MAX_SPELLINGS + 2])
    texts -= {None, ""}
    if len(texts) > MAX_SPELLINGS:
        evidence.spellings = None
    else:
        evidence.spellings = set(map(str.strip, texts))
        evidence.padded = set(filter(_PADDED.fullmatch, evidence.spellings))


def may_be_versions(evidence: Evidence) -> bool:
    """Whether later cells are worth a look. Measurements soon show a 3, a 3.0 or a 3.25."""
    if evidence.spellings is None:
        return False
    minors = {text.partition(".")[2] for text in evidence.spellings if text[:1].isdigit()}
    has_first = not minors or "1" in minors or "10" in minors
    return (has_first and minors <= _MINOR_VERSIONS) or are_numbered(evidence)


def are_numbered(evidence: Evidence) -> bool:
    """Whether .10 is all that ends in a zero. A writer that pads would write 2.50 and 3.00 too."""
    return bool(_first_twins(evidence)) and all(text.endswith(".10") for text in evidence.padded)


def twin_notices(name: str, evidence: Evidence, kept_apart: bool) -> Iterator[Notice]:
    if twins := _first_twins(evidence):
        detail = f"Column {name!r} holds both {twins[0]} and {twins[1]}"
        if kept_apart:
            yield codes_notice(name, detail)
        else:
            fix = retype(name, "category", "upload it with {}")
            detail += f", which are one number. If they differ, {fix}."
            yield Notice("merged_levels", detail, [name], remedies=[fix])


def codes_notice(name: str, reason: str) -> Notice:
    fix = retype(name, "number", "{} reads it as numbers", "consider")
    return Notice("codes", f"{reason}, so it is a category. {fix}.", [name], remedies=[fix])


def _first_twins(evidence: Evidence) -> tuple[str, str] | None:
    """Of a column with few values. 1 and 1.0 are no twins: they only come from two writers."""
    if evidence.spellings:
        for text in sorted(evidence.padded):
            if (bare := text.rstrip("0")) in evidence.spellings and bare[-1].isdigit():
                return bare, text
    return None
