"""From the evidence to each column's type and spelling, and what the user must be told of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from service.errors import InvalidInputError
from service.notices import Notice, quoted
from service.remedies import Remedy, retype
from service.table.cells.dates import FIRST_SHORT_YEAR, ORDERS, likely
from service.table.cells.numerals import MARKS, are_one_currency
from service.table.cells.values import ambiguous_cell, other_spelling
from service.table.chunk import ColumnType
from service.table.formats.source import TableSource
from service.table.options import ColumnSpec, DateOrder, DecimalMark, ReadOptions, Spelling
from service.table.profile import doubts, kinds, twins
from service.table.profile.evidence import Evidence
from service.table.profile.kinds import MIN_TYPE_SHARE, has_no_mark

_NAME_ORDER = "Add ?dates=dmy, ?dates=mdy or ?dates=ymd"
_NAME_MARK = "Add ?decimal=. if it is a point that marks decimals, or ?decimal=, if a comma"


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
        self._source, self._unit = source, source.unit
        self._has_true_numbers = any(
            source.strings.get(name) is False and column.share("number") > 0.5
            for name, column in evidence.items()
        )
        self._separator = source.reading.get("separator")
        self._options = options
        self._shown_marks: set[DecimalMark] = set()
        self._orders: set[DateOrder] = set()
        for column in evidence.values():
            if column.share("number") >= MIN_TYPE_SHARE and len(marks := column.best(MARKS)) == 1:
                self._shown_marks.update(marks)
            dated = column.share("date") - column.share("version")
            if dated >= MIN_TYPE_SHARE and len(orders := _best_orders(column)) == 1:
                self._orders.update(orders)
        self._marks = {*self._shown_marks, *(["."] if self._separator == "," else [])}

    def infer(
        self, name: str, given: ColumnType | None, usual: ColumnSpec | None = None
    ) -> ColumnDecision:
        """A dataset's column, whose type the user may have given, or an earlier file shown."""
        told, given = given, given or (usual.type if usual else None)
        evidence, na = self._evidence[name], self._options.na or ()
        kind = given or ("category" if self._is_declared(name) else kinds.kind_of(name, evidence))
        if kind == "category" or kind == "text":
            spec = ColumnSpec(name, kind, self._level_spelling(name))
            return ColumnDecision(spec, () if given else (*self._type_notices(name),))
        if kind == "number":
            spelling = kinds.with_number_notation(Spelling(na=na), evidence)
        else:
            # Among times that are all in UTC, one with an offset belongs in UTC too.
            in_utc = evidence.fits["utc"] or name in self._source.in_utc
            zoned = bool(evidence.fits["offset"])
            are_numbers = evidence.fits["number"] > evidence.fits["compact date"]
            serial = are_numbers if given else bool(evidence.fits["serial"])
            spelling = Spelling(na=na, local=zoned or not in_utc, zoned=zoned, serial=serial)
        if usual and usual.type == kind:
            ties = ("decimal", "dates", "year_first")
            spelling = replace(spelling, **{tie: getattr(usual.spelling, tie) for tie in ties})
        decision = self.settle(spec := ColumnSpec(name, kind, spelling))
        notices = (*decision.notices, *kinds.notation_notices(spec, evidence))
        if not given:
            notices += (
                *kinds.serial_notices(spec, evidence),
                *twins.twin_notices(name, evidence, False),
            )
        refusal = self._doubt(spec, told) or decision.refusal
        return ColumnDecision(decision.spec, notices, refusal)

    def _doubt(self, spec: ColumnSpec, given: ColumnType | None) -> InvalidInputError | None:
        evidence = self._evidence[spec.name]
        has_order = self._options.dates or spec.spelling.dates
        if spec.type == "date" and not has_order and doubts.may_start_with_year(evidence):
            doubt = evidence.examples["named month"]
            fix = Remedy(_NAME_ORDER, "dates", ["dmy", "ymd"])
            return ambiguous_cell(spec, f"{self._unit} {doubt.place}", doubt.text, f"{fix}.", fix)
        check = doubts.mixed_units if spec.type == "number" else doubts.days_without_year
        return None if given else check(spec.name, evidence)

    def _is_declared(self, name: str) -> bool:
        """Whether the format itself says that the cells are no quantities."""
        is_string = self._has_true_numbers and self._source.strings.get(name, False)
        is_code = is_string and kinds.are_quoted_codes(self._evidence[name])
        return is_code or (name in self._source.categories and self._evidence[name].filled > 0)

    def _level_spelling(self, name: str) -> Spelling:
        evidence, na = self._evidence[name], self._options.na or ()
        is_boolean = evidence.share("boolean") == 1
        if self._source.strings.get(name) and (is_boolean or self._is_declared(name)):
            return Spelling(na=na)
        # Whole numbers that are read as a category are still numbers: 2.0 is the level 2.
        is_whole = has_no_mark(evidence) or kinds.is_postcode(name, evidence)
        are_numbers = evidence.share("number") == 1 and not evidence.fits["code"] and is_whole
        return Spelling("." if are_numbers else None, boolean=is_boolean, na=na)

    def settle(self, spec: ColumnSpec) -> ColumnDecision:
        """A column of a known type. Its spelling only breaks ties."""
        name, evidence, usual = spec.name, self._evidence[spec.name], spec.spelling
        if spec.type not in ("number", "date"):
            return ColumnDecision(spec)
        doubt = evidence.examples.get(spec.type)
        if spec.type == "number":
            spelling = replace(usual, decimal=self._mark(evidence, usual), dates=None)
            fix = Remedy(_NAME_MARK, "decimal", MARKS)
        else:
            spelling = replace(usual, decimal=None, dates=self._order(evidence, usual))
            if self._options.dates not in (None, usual.dates):
                spelling = replace(spelling, year_first=self._options.dates == "ymd")
            fix = Remedy(_NAME_ORDER, "dates", _best_orders(evidence))
        settled = ColumnSpec(name, spec.type, spelling)
        if doubt and not (spelling.decimal or spelling.dates):
            place = f"{self._unit} {doubt.place}"
            return ColumnDecision(
                settled, (), ambiguous_cell(spec, place, doubt.text, f"{fix}.", fix)
            )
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
        doubt = evidence.examples.get("number")
        # A model of large whole numbers takes 590.109 for a fraction only on other cells' word.
        if doubt and not self._shown_marks and usual.may_have_thousands_point(doubt.text):
            return "," if usual.decimal == "," else None
        if len(self._marks) == 1:
            return "," if "," in self._marks else "."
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
            others = [mark for mark in MARKS if mark != spec.spelling.decimal]
            fix = Remedy("?decimal= names the decimal mark", "decimal", others, "consider")
            yield Notice("assumed_thousands", f"{detail} {fix}.", [name], remedies=[fix])
        if (short := evidence.examples.get("century")) and spec.spelling.dates != "ymd":
            detail = (
                f"In column {name!r}, years such as that of {short.text!r} were read as "
                f"{FIRST_SHORT_YEAR} to {FIRST_SHORT_YEAR + 99}. For others, write four digits."
            )
            yield Notice("assumed_century", detail, [name])
        if month := evidence.examples.get("month"):
            detail = f"In column {name!r}, {month.text!r} was read as a month and a year."
            fix = retype(name, "category")
            detail += f" If it is a month and a day, {fix}."
            yield Notice("assumed_year", detail, [name], remedies=[fix])
        units = [] if are_one_currency(evidence.currencies) else sorted(evidence.currencies)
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
        if name in self._source.categories:
            return
        if twins.are_numbered(evidence) and evidence.share("number") >= MIN_TYPE_SHARE:
            yield from twins.twin_notices(name, evidence, kept_apart=True)
        elif not code and (self._is_declared(name) or kinds.is_postcode(name, evidence)):
            if evidence.share("number") > 0.5:
                cells = "strings" if self._is_declared(name) else "postcodes, going by its name"
                yield twins.codes_notice(name, f"Column {name!r} holds {cells}")
        elif code and evidence.share("number") >= MIN_TYPE_SHARE:
            reason = f"Column {name!r} holds codes, such as {code.text[:80]!r}"
            yield twins.codes_notice(name, reason)
        elif word and evidence.share(kind) > 0.5:
            fix = Remedy("list them in ?na=", "na", [word.text[:80]])
            detail = (
                f"Column {name!r} is mostly {kind}s, but was read as a category because of cells "
                f"such as {word.text[:80]!r} at {self._unit} {word.place}. Correct them or, if "
                f"they mean missing, {fix}."
            )
            yield Notice(f"mostly_{kind}s", detail, [name], remedies=[fix])


def _best_orders(evidence: Evidence) -> list[DateOrder]:
    doubt = evidence.examples.get("date")
    best = evidence.best(ORDERS)
    # The days of a month, read as years, scatter a short time over all the years from 01 to 28.
    least = max(3 * evidence.span("ymd"), 26.5 * 365)
    if not doubt or all(evidence.span(order) > least for order in best if order != "ymd"):
        return list(best)
    return list(likely(best, doubt.text))
