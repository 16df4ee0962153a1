"""One number in two spellings, such as 3.1 and 3.10, which may be two versions or sections."""

import re
from collections.abc import Iterator

from service.notices import Notice
from service.table.profile.evidence import Evidence

_PADDED = re.compile(r"[0-9]+[.,](?:[0-9]*[1-9]0+|00+)")


def are_numbered(evidence: Evidence) -> bool:
    """Whether .10 is all that ends in a zero. A writer that pads would write 2.50 and 3.00 too."""
    padded = filter(_PADDED.fullmatch, evidence.spellings)
    return bool(_first_twins(evidence)) and all(text.endswith(".10") for text in padded)


def twin_notices(name: str, evidence: Evidence, kept_apart: bool) -> Iterator[Notice]:
    if twins := _first_twins(evidence):
        detail = f"Column {name!r} holds both {twins[0]} and {twins[1]}"
        if kept_apart:
            remedy = f"?types={name}:number reads it as numbers."
            yield Notice("codes", f"{detail}, so it is a category. {remedy}", [name])
        else:
            remedy = f"If they differ, upload it with ?types={name}:category."
            yield Notice("merged_levels", f"{detail}, which are one number. {remedy}", [name])


def _first_twins(evidence: Evidence) -> tuple[str, str] | None:
    """Of a column with few values. 1 and 1.0 are no twins: they only come from two writers."""
    if evidence.has_few_spellings:
        for text in sorted(filter(_PADDED.fullmatch, evidence.spellings)):
            if (bare := text.rstrip("0")) in evidence.spellings and bare[-1].isdigit():
                return bare, text
    return None
