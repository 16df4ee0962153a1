"""Several datasets as the one table that their files would have made together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from service.notices import Notice
from service.table.description import ColumnProfile, Description
from service.table.matching import Matched, match_columns
from service.table.profile.profiler import Profiler, are_identifiers
from service.table.stored.joined import JoinedTable, Part
from service.table.stored.table import StoredTable

_MAX_NOTICES = 100
# With more levels than this, a column of phrases is text unless its upload said otherwise.
_MANY_LEVELS = 100


def join(
    datasets: Mapping[str, tuple[StoredTable, Description]], check: Callable[[], None]
) -> tuple[JoinedTable, Description]:
    """It takes one pass, since distinct values and spellings of levels do not add up by part."""
    descriptions = {label: description for label, (_, description) in datasets.items()}
    columns = match_columns(descriptions)
    parts = [
        Part(table, {c.spec.name: c.profiles[label].name for c in columns if label in c.profiles})
        for label, (table, _) in datasets.items()
    ]
    unmerged, profiler = JoinedTable(parts, {}, {}), Profiler()
    specs = [column.spec for column in columns]
    for index in range(len(unmerged.chunk_rows)):
        check()
        profiler.add(unmerged.read(index, specs))
    findings = [profiler.finish(c.spec, _was_typed(c, descriptions)) for c in columns]
    profiles = [_as_given(f.profile, c) for f, c in zip(findings, columns, strict=True)]

    notices = [*_absences(columns), *(n for d in descriptions.values() for n in d.warnings)]
    notices += [notice for found in findings for notice in found.notices]
    warnings = list({(n.code, *map(str.casefold, n.columns)): n for n in notices}.values())
    merges = {found.profile.name: found.merges for found in findings if found.merges}
    table = JoinedTable(parts, merges, {c.spec.name: c.clash for c in columns if c.clash})
    reading = [*descriptions.values()][-1].reading
    return table, Description(profiler.rows, profiles, reading, (), warnings[:_MAX_NOTICES])


def _was_typed(column: Matched, descriptions: Mapping[str, Description]) -> bool:
    """Whether a dataset has as a category what would else be identifiers or text."""
    plain = {k: c for k, c in column.profiles.items() if c.type == "category" and not c.identifier}
    is_always_plain = len(plain) == len(column.profiles)
    return any(
        (is_always_plain and own.distinct > _MANY_LEVELS)
        or are_identifiers(own.name, own.distinct, descriptions[label].rows - own.missing)
        for label, own in plain.items()
    )


def _as_given(profile: ColumnProfile, column: Matched) -> ColumnProfile:
    are_strings = column.profiles and all(c.literal == "string" for c in column.profiles.values())
    return replace(profile, literal="string") if are_strings else profile


def _absences(columns: Sequence[Matched]) -> Iterator[Notice]:
    for column in columns:
        if column.absent:
            name, where = column.spec.name, ", ".join(column.absent[:8])
            detail = f"There is no column {name!r} in {where}, so it is missing in those rows."
            yield Notice("absent_column", detail, [name])
