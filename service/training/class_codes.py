"""A numeric target whose few values may be codes for classes."""

from service.notices import Notice
from service.remedies import setting
from service.table import ColumnProfile
from service.training.options import Options

MAX_CODES = 10
MIN_ROWS_PER_CODE = 3


def class_code_notices(target: ColumnProfile | None, options: Options, rows: int) -> list[Notice]:
    """Codes run from 0 or 1 without a gap, and each of them repeats."""
    is_decided = options.task or options.family
    if is_decided or not target or target.type != "number" or target.min not in (0, 1):
        return []
    first, count = int(target.min or 0), target.distinct
    last, repeats = first + count - 1, rows - target.missing >= MIN_ROWS_PER_CODE * count
    if not (2 < count <= MAX_CODES and target.max == last and repeats):
        return []
    fix = setting("task", "classification")
    detail = (
        f"The target {target.name!r} has only {count} values, from {first} to {last}, and was "
        f"fitted as a quantity. If they stand for classes, {fix}."
    )
    return [Notice("class_codes", detail, [target.name], remedies=[fix])]
