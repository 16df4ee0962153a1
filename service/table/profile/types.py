"""From the evidence to each column's type and spelling, and what the user must be told of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from service.errors import InvalidInputError
from service.notices import Notice, quoted
from service.table.cells.dates import FIRST_SHORT_YEAR, ORDERS, likely
from service.table.cells.levels import is_id_name
from service.table.cells.numerals import MARKS
from service.table.cells.values import ambiguous_cell, other_spelling
from service.table.chunk import ColumnType
from service.table.formats.source import TableSource
from service.table.options import ColumnSpec, DateOrder, DecimalMark, ReadOptions, Spelling
from service.table.profile.evidence import Evidence

# A column with this share of numbers or dates is one, and its other cells are mistakes.
_MIN_TYPE_SHARE = 0.95


@dataclass(frozen=True)
class ColumnDecision:
    spec: ColumnSpec
    notices: tuple[Notice, ...] = ()
    # Why the column cannot be read, unless more of the file settles it.
    refusal: InvalidInputError | None = None


class TypeInference:
    """Decides the columns of one file. The other columns settle an ambiguous one."""

    def __init__(
        self, evidence: Mapping[str, Evidence], source: TableSource, options: ReadOptions
    ) -> None:
        self._evidence = evidence
        self._unit = source.unit
        self._separator = source.reading.get("separator")
        self._options = options
        self._marks = {"."} if self._separator == "," else set()
        self._orders: set[DateOrder] = set()
        for column in evidence.values():
            if column.share("number") >= _MIN_TYPE_SHARE and len(marks := column.best(MARKS)) == 1:
                self._marks.update(marks)
            if column.share("date") >= _MIN_TYPE_SHARE and len(orders := _best_orders(column)) == 1:
                self._orders.update(orders)

    def infer(self, name: str, given: ColumnType | None) -> ColumnDecision:
        """A dataset's column, whose type the user may have given."""
        evidence, na = self._evidence[name], self._options.na or ()
        kind = given or _kind(name, evidence)
        if kind in ("number", "date"):
            return self.settle(ColumnSpec(name, kind, Spelling(na=na)))
        # Whole numbers that the user calls a category are still numbers: 2.0 is the level 2.
        whole = (
            evidence.share("number") == 1 and not evidence.fits["code"] and _has_no_mark(evidence)
        )
        spelling = Spelling("." if whole else None, boolean=evidence.share("boolean") == 1, na=na)
        return ColumnDecision(
            ColumnSpec(name, kind, spelling), () if given else (*self._type_notices(name),)
        )

    def settle(self, spec: ColumnSpec) -> ColumnDecision:
        """A column of a known type. Its spelling only breaks ties."""
        name, evidence, usual = spec.name, self._evidence[spec.name], spec.spelling
        if spec.type not in ("number", "date"):
            return ColumnDecision(spec)
        doubt = evidence.examples.get(spec.type)
        if spec.type == "number":
            spelling = Spelling(decimal=self._mark(evidence, usual), na=usual.na)
            remedy = (
                "Add ?decimal=. if it is a point that marks decimals, or ?decimal=, if a comma."
            )
        else:
            spelling = Spelling(dates=self._order(evidence, usual), na=usual.na)
            remedy = "Add ?dates=dmy, ?dates=mdy or ?dates=ymd."
        settled = ColumnSpec(name, spec.type, spelling)
        if doubt and not (spelling.decimal or spelling.dates):
            place = f"{self._unit} {doubt.place}"
            return ColumnDecision(settled, (), ambiguous_cell(spec, place, doubt.text, remedy))
        way, trained = spelling.decimal or spelling.dates, usual.decimal or usual.dates
        overruled = (
            trained and way != trained and not (self._options.decimal or self._options.dates)
        )
        changed = [other_spelling(spec, doubt.text)] if doubt and overruled else []
        return ColumnDecision(settled, (*changed, *self._assumptions(settled)))

    def _mark(self, evidence: Evidence, usual: Spelling) -> DecimalMark | None:
        best = evidence.best(MARKS)
        if self._options.decimal or len(best) == 1:
            return self._options.decimal or best[0]
        if len(self._marks) == 1:
            return "," if "," in self._marks else "."
        doubt = evidence.examples.get("number")
        # Semicolons speak for a decimal comma as strongly as a model's point speaks against it.
        if doubt and "," in doubt.text and self._separator == ";" and usual.decimal == ".":
            return None
        # 1.234 is a fraction, unless it is money or the file hints at a decimal comma.
        hinted = evidence.currencies or self._separator == ";" or self._marks
        ordinary = not doubt or ("." in doubt.text and not hinted)
        return usual.decimal or ("." if ordinary else None)

    def _order(self, evidence: Evidence, usual: Spelling) -> DateOrder | None:
        best = _best_orders(evidence)
        if self._options.dates or len(best) == 1:
            return self._options.dates or best[0]
        of_others = list(self._orders) if len(self._orders) == 1 else []
        return next((order for order in [*of_others, usual.dates] if order in best), None)

    def _assumptions(self, spec: ColumnSpec) -> Iterator[Notice]:
        name, evidence = spec.name, self._evidence[spec.name]
        doubt = evidence.examples.get("number")
        guessed = not self._options.decimal and len(evidence.best(MARKS)) > 1
        if doubt and guessed and spec.spelling.decimal not in (None, *doubt.text):
            detail = f"In column {name!r}, {doubt.text!r} was read as having a thousands mark."
            yield Notice("assumed_thousands", f"{detail} ?decimal= names the decimal mark.", [name])
        if (short := evidence.examples.get("century")) and spec.spelling.dates != "ymd":
            detail = (
                f"In column {name!r}, years such as that of {short.text!r} were read as "
                f"{FIRST_SHORT_YEAR} to {FIRST_SHORT_YEAR + 99}. For others, write four digits."
            )
            yield Notice("assumed_century", detail, [name])
        if month := evidence.examples.get("month"):
            detail = f"In column {name!r}, {month.text!r} was read as a month and a year."
            remedy = f"If it is a month and a day, add ?types={name}:category."
            yield Notice("assumed_year", f"{detail} {remedy}", [name])
        units = sorted(evidence.currencies)
        if 0 < evidence.fits["percentage"] < evidence.fits["number"]:
            units += ["percentages", "other numbers"]
        if len(units) > 1:
            detail = (
                f"Column {name!r} mixes {quoted(units)}. 5% is read as 0.05, and $5 or €5 as 5."
            )
            yield Notice("mixed_units", detail, [name])

    def _type_notices(self, name: str) -> Iterator[Notice]:
        evidence = self._evidence[name]
        kind = max(("number", "date"), key=evidence.share)
        word, code = evidence.examples.get("word"), evidence.examples.get("code")
        if code and evidence.share("number") >= _MIN_TYPE_SHARE:
            detail = (
                f"Column {name!r} holds codes, such as {code.text[:80]!r}, so it is a category."
            )
            yield Notice("codes", f"{detail} ?types={name}:number reads it as numbers.", [name])
        elif word and evidence.share(kind) > 0.5:
            detail = (
                f"Column {name!r} is mostly {kind}s, but was read as a category because of cells "
                f"such as {word.text[:80]!r} at {self._unit} {word.place}. Correct them or, if "
                "they mean missing, list them in ?na=."
            )
            yield Notice(f"mostly_{kind}s", detail, [name])


def _kind(name: str, evidence: Evidence) -> ColumnType:
    if evidence.share("number") >= _MIN_TYPE_SHARE or not evidence.filled:
        return "category" if _has_codes(name, evidence) and _has_no_mark(evidence) else "number"
    # One word among measurements is a mistake too, in a table too small to reach the share.
    if evidence.fits["number"] == evidence.filled - 1 >= 4 and not _has_no_mark(evidence):
        return "number"
    return "date" if evidence.share("date") >= _MIN_TYPE_SHARE else "category"


def _has_codes(name: str, evidence: Evidence) -> bool:
    """Very long numbers, such as nanoseconds, are quantities if they differ even as doubles."""
    codes, long = evidence.fits["code"], evidence.fits["long"]
    vary = evidence.filled > 2 and evidence.fits["distinct long"] >= 0.75 * long
    return codes > (long if vary and not is_id_name(name) else 0)


def _has_no_mark(evidence: Evidence) -> bool:
    return len(evidence.best(MARKS)) > 1 and "number" not in evidence.examples


def _best_orders(evidence: Evidence) -> list[DateOrder]:
    doubt = evidence.examples.get("date")
    best = evidence.best(ORDERS)
    # The days of a month, read as years, scatter a short time over all the years from 01 to 28.
    least = max(3 * evidence.span("ymd"), 26.5 * 365)
    if not doubt or all(evidence.span(order) > least for order in best if order != "ymd"):
        return list(best)
    return list(likely(best, doubt.text))
