"""Where SQLite, Postgres and DuckDB differ, and how values are written for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from service.export.formula import inexpressible
from service.expressions import HOUR_SLACK
from service.families import Label

# SQLite allows a function 127 arguments, and it and DuckDB an expression 1,000 levels.
GROUP = 50
# Whole days, which keep the hours of the year 1 above zero.
_HOURS_BEFORE_1970 = 24_000_000
# The longest that Python writes a double, and those in bytes of an SQLite database's own encoding.
DOUBLE_CHARACTERS = 24
_DOUBLE_BYTES = f"({DOUBLE_CHARACTERS} * length(CAST('0' AS BLOB)))"
# Templates of the expression tree's functions. Postgres raises an error where exp() rounds to 0.
FUNCTIONS = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "{0} * {1}",
    "scale": "{0} * {1}",
    "divide": "({0} / ({1}))",
    "least": "least({0}, {1})",
    "greatest": "greatest({0}, {1})",
    "exp": "exp(greatest({0}, -700e0))",
    "log": "ln({0})",
    "floor": "floor({0})",
    "coalesce": "coalesce({0}, {1})",
    "is_missing": "CASE WHEN {0} IS NULL THEN 1 ELSE 0 END",
    "month": "(extract(month FROM DATE '1970-01-01' + CAST(floor({0}) AS INTEGER)) - 1)",
    "weekday": "(extract(isodow FROM DATE '1970-01-01' + CAST(floor({0}) AS INTEGER)) - 1)",
    "hour": f"((CAST(floor({{0}} * 24 + {HOUR_SLACK}) AS BIGINT) + {_HOURS_BEFORE_1970}) % 24)",
}


@dataclass(frozen=True)
class Dialect:
    """In a template, {0} is a column. `number` and `days` fail on a cell that they cannot read."""

    title: str
    number: str
    days: str
    # A time as its own clock shows it, a time of day in hours, and a cell's text made plain by {1}.
    local: str
    hours: str
    rewritten: str
    functions: Mapping[str, str]
    greatest: str
    # Ends a subquery, so that its expressions are not copied to every place that uses them.
    fence: str
    max_columns: int
    # None where text cannot hold the character.
    nul: str | None
    # An array of doubles; {2} items of the array {0} after its first {1}; and the item after {1}.
    array: Callable[[Sequence[float]], str]
    window: str
    item: str
    # Whether a backslash in a string may be an escape.
    escapes: bool = False
    # In place of `local`, for a model whose own times had offsets.
    zoned: str | None = None
    # The bytes at which a name is cut, and whether quoted names that differ in case are the same.
    max_name_bytes: int | None = None
    ignores_case: bool = True
    # The function that makes a character of its code, and a template for lower case.
    character: str = "chr"
    lower: str = "lower({0})"

    def trimmed(self, text: str) -> str:
        blanks = " || ".join(f"{self.character}({code})" for code in (9, 10, 13, 32, 160))
        return f"trim({text}, {blanks})"

    def folded(self, text: str) -> str:
        """In lower case, with up to ten tabs and spaces as one. SQLite limits its nesting."""
        for blank in (f"{self.character}(9)", f"{self.character}(160)", "'    '", "'  '", "'  '"):
            text = f"replace({text}, {blank}, ' ')"
        return self.lower.format(text)

    def name(self, name: str) -> str:
        if "\0" in name:
            raise inexpressible(f"A name in SQL cannot hold a NUL character, as {name!r} does.")
        if not name:
            raise inexpressible("A name in SQL cannot be empty.")
        return '"' + name.replace('"', '""') + '"'

    def identity(self, name: str) -> bytes:
        """What the database tells a name by. Those that ignore case do so for ASCII alone."""
        kept = self.shortened(name).encode()
        return kept.lower() if self.ignores_case else kept

    def shortened(self, name: str, suffix: str = "") -> str:
        """Cut between characters, so that it fits with the suffix."""
        room = self.max_name_bytes and self.max_name_bytes - len(suffix.encode())
        return name.encode()[:room].decode(errors="ignore") + suffix

    def can_hold(self, value: Label) -> bool:
        return bool(self.nul) or "\0" not in str(value)

    def literal(self, value: Label) -> str:
        if not self.can_hold(value):
            raise inexpressible(f"{self.title} cannot hold the NUL character in {value!r}.")
        if isinstance(value, str):
            first, *others = map(self._quoted, value.split("\0"))
            parts = [first, *(f"{self.nul} || {other}" for other in others)]
            return grouped(parts, lambda group: f"({' || '.join(group)})")
        return double(value) if isinstance(value, float) else str(value).upper()

    def matches(self, value: str | float) -> str:
        """For a list after IN. SQLite misreads a few short decimals in their last bit."""
        if isinstance(value, float) and not value.is_integer():
            return f"{double(value)}, {value:.17e}"
        return self.literal(value)

    def highest(self, values: Sequence[str]) -> str:
        return grouped(values, lambda group: f"{self.greatest}({', '.join(group)})")

    def _quoted(self, text: str) -> str:
        text = text.replace("'", "''")
        # An E string means the same whatever standard_conforming_strings is set to.
        return (
            "E'" + text.replace("\\", "\\\\") + "'"
            if self.escapes and "\\" in text
            else f"'{text}'"
        )


def double(number: float) -> str:
    """With an exponent, since DuckDB reads 0.1 as a decimal of limited width."""
    text = repr(float(number))
    return text if "e" in text else f"{text}e0"


def total(terms: Sequence[str]) -> str:
    return grouped(terms, lambda group: "(" + "\n    + ".join(group) + ")")


def grouped(parts: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    """Joins the parts in a shallow tree."""
    while len(parts) > 1:
        groups = (parts[start : start + GROUP] for start in range(0, len(parts), GROUP))
        parts = [join(group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]


def _sqlite_array(numbers: Sequence[float]) -> str:
    """SQLite has no arrays, but finds a byte of a blob at once, as it cannot a character."""
    return f"CAST('{''.join(f'{number!r:>{DOUBLE_CHARACTERS}}' for number in numbers)}' AS BLOB)"


def _sqlite_reading(fits: str, value: str, kind: str) -> str:
    """SQLite reads any text as 0 and has no way to raise, but it does report a bad JSON path."""
    error = f"json_extract('[]', 'not {kind}: ' || {{0}})"
    return f"CASE WHEN {fits} THEN {value} WHEN trim({{0}}) <> '' THEN {error} END"


_SQLITE = Dialect(
    title="SQLite",
    number=_sqlite_reading("CAST({0} AS NUMERIC) = {0}", "CAST({0} AS REAL)", "a number"),
    days=_sqlite_reading(
        "substr({0}, 5, 1) = '-' AND julianday({0}) > 0",
        "round((julianday({0}) - 2440587.5) * 864e5) / 864e5",
        "an ISO date",
    ),
    local="(CASE WHEN {0} GLOB '*:*[-+][0-9][0-9]:[0-9][0-9]' "
    "THEN substr({0}, 1, length({0}) - 6) ELSE {0} END)",
    hours=_sqlite_reading(
        "{0} NOT GLOB '*[^0-9:.]*' AND {0} GLOB '*:*' AND julianday(_PADDED) > 0",
        "round((julianday(_PADDED) - 2451544.5) * 864e5) / 36e5",
        "a time of day",
    ).replace("_PADDED", "CASE WHEN {0} GLOB '?:*' THEN '0' || {0} ELSE {0} END"),
    rewritten="(CASE WHEN typeof({0}) = 'text' THEN {1} ELSE {0} END)",
    functions={
        **FUNCTIONS,
        "least": "min({0}, {1})",
        "greatest": "max({0}, {1})",
        "exp": "exp(max({0}, -700e0))",
        "floor": "CAST({0} AS INTEGER)",
        "month": "(strftime('%m', {0} + 2440587.5) - 1)",
        "weekday": "((strftime('%w', {0} + 2440587.5) + 6) % 7)",
        "hour": f"(CAST({{0}} * 24 + {HOUR_SLACK} + {_HOURS_BEFORE_1970} AS INTEGER) % 24)",
    },
    greatest="max",
    fence=" LIMIT -1 OFFSET 0",
    max_columns=2000,
    nul="char(0)",
    array=_sqlite_array,
    window=f"substr({{0}}, {{1}} * {_DOUBLE_BYTES} + 1, {{2}} * {_DOUBLE_BYTES})",
    item=f"CAST(substr({{0}}, {{1}} * {_DOUBLE_BYTES} + 1, {_DOUBLE_BYTES}) AS REAL)",
    character="char",
)
_POSTGRES = Dialect(
    title="Postgres",
    number="nullif(CAST({0} AS DOUBLE PRECISION), 'NaN')",
    days="CAST(round(extract(epoch FROM {0}) * 1e6) AS DOUBLE PRECISION) / 864e8",
    # A timestamptz has lost its offset. The cast of these words fails, and so shows them.
    local="{0}",
    zoned="CASE WHEN CAST(pg_typeof({0}) AS TEXT) = 'timestamp with time zone' "
    "THEN CAST('the model needs local times, so use AT TIME ZONE on ' || {0} AS TIMESTAMP) "
    "ELSE CAST({0} + INTERVAL '0 days' AS TIMESTAMP) END",
    hours="CAST(round(extract(epoch FROM CAST({0} AS TIME)) * 1e6) AS DOUBLE PRECISION) / 36e8",
    rewritten="{1}",
    functions=FUNCTIONS | {"scale": "CASE WHEN abs({0}) < {2} THEN 0 ELSE {0} * {1} END"},
    greatest="greatest",
    fence=" OFFSET 0",
    max_columns=1664,
    nul=None,
    array=lambda numbers: f"CAST('{{{','.join(map(repr, numbers))}}}' AS DOUBLE PRECISION[])",
    window="({0})[CAST({1} AS INTEGER) + 1 : CAST({1} AS INTEGER) + {2}]",
    item="{0}[{1} + 1]",
    escapes=True,
    max_name_bytes=63,
    ignores_case=False,
    # A Turkish locale lowers I to another letter.
    lower="lower(replace({0}, 'I', 'i'))",
)
_DUCKDB = replace(
    _POSTGRES,
    title="DuckDB",
    fence="",
    max_columns=100_000,
    nul="chr(0)",
    array=lambda numbers: f"CAST('{list(numbers)}' AS DOUBLE[])",
    escapes=False,
    functions=FUNCTIONS,
    max_name_bytes=None,
    ignores_case=True,
    lower="lower({0})",
)
DIALECTS = {"sqlite": _SQLITE, "postgres": _POSTGRES, "duckdb": _DUCKDB}
