"""A column cut into a bounded number of segments: its values, ranges of numbers, or periods."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from service import abandonment
from service.evaluation.labelled import Labelled
from service.features.terms.term import Indexes
from service.table import ColumnSpec, Numbers, Words, spell_number
from service.table.cells.dates import spell_date

MAX_SEGMENTS = 100
RANGES = 10
# Rows are sampled to place the ranges, and rare values are forgotten while the common are sought.
MAX_SAMPLED, MAX_COUNTED = 2**18, 2**15
MAX_VALUE_CHARACTERS = 1000
OTHER, MISSING = {"value": "(other)", "other": True}, {"value": None}


class Grouping:
    """`headings` say what each segment is. The last two are the rarer values and the missing."""

    def __init__(self, dataset: Labelled, name: str) -> None:
        self._table, self._column = dataset.table, dataset.description.find(name)
        column = self._column
        self.name, is_many = column.name, column.distinct > MAX_SEGMENTS
        self._period = self._choose_period() if is_many and column.type == "date" else None
        self._edges: Numbers | None = None
        if is_many and column.type == "number":
            ends = self._choose_ends(dataset.description.rows)
            self._edges = np.array(ends[1:-1])
            headings = [
                _range(*pair, at == len(ends) - 2) for at, pair in enumerate(pairwise(ends))
            ]
        else:
            values = self._commonest()
            self._index = {value: at for at, value in enumerate(values)}
            headings = [{"value": self._shown(value)} for value in values]
        self.headings: list[dict[str, Any]] = [*headings, OTHER, MISSING]

    def codes(self, part: int) -> Indexes:
        """For each row of that chunk, the index of its heading."""
        cells, missing = self._read(part), len(self.headings) - 1
        if self._edges is not None and not isinstance(cells, Words):
            return np.where(np.isnan(cells), missing, self._edges.searchsorted(cells, "right"))
        codes, values = self._coded(cells)
        indexes = [self._index.get(value, missing - 1) for value in values]
        found: Indexes = np.array([*indexes, missing])[codes]
        return found

    def _read(self, part: int) -> Numbers | Words:
        spec = ColumnSpec(self.name, self._column.type, self._column.spelling)
        return self._table.read(part, [spec]).columns[self.name]

    def _parts(self) -> Iterator[Any]:
        for part in range(len(self._table.chunk_rows)):
            abandonment.check()
            yield self._read(part)

    def _coded(self, cells: Numbers | Words) -> tuple[Any, list[Any]]:
        """As in `Words`: the code of a missing cell is -1."""
        if isinstance(cells, Words):
            return cells.codes, [value[:MAX_VALUE_CHARACTERS] for value in cells.values]
        known, codes = ~np.isnan(cells), np.full(len(cells), -1)
        kept: Any = cells[known]
        if self._period:
            days = np.floor(kept).astype(np.int64).astype("datetime64[D]")
            kept = days.astype(f"datetime64[{self._period}]")
        values, codes[known] = np.unique(kept, return_inverse=True)
        return codes, (values.astype(str) if self._period else values).tolist()

    def _commonest(self) -> list[Any]:
        """Words with the commonest first; numbers and dates in their own order."""
        counts: Counter[Any] = Counter()
        for codes, values in map(self._coded, self._parts()):
            for value, count in zip(values, np.bincount(codes + 1)[1:].tolist(), strict=False):
                counts[value] += count
            if len(counts) > MAX_COUNTED:
                counts = Counter(dict(counts.most_common(MAX_COUNTED // 2)))
        common = [value for value, count in counts.most_common(MAX_SEGMENTS) if count]
        return sorted(common) if self._column.type in ("number", "date") else common

    def _choose_period(self) -> str:
        """The finest of days, months and years that gives few enough segments."""
        first, last = (str(end)[:10] for end in (self._column.min, self._column.max))
        for unit in "DM":
            if np.ptp(np.array([first, last], f"datetime64[{unit}]").astype(int)) < MAX_SEGMENTS:
                return unit
        return "Y"

    def _choose_ends(self, rows: int) -> list[float]:
        # At random, since every nth row could fall in step with the table's own order.
        random, share = np.random.default_rng(0), MAX_SAMPLED / (rows - self._column.missing)
        known = (cells[~np.isnan(cells)] for cells in self._parts())
        sample = np.concatenate([cells[random.random(len(cells)) < share] for cells in known])
        cuts = np.unique(np.quantile(sample, np.arange(1, RANGES) / RANGES, method="higher"))
        low, high = float(self._column.min or 0), float(self._column.max or 0)
        # A value that fills the first tenth gets a range to itself.
        if cuts[0] == low and (above := sample[sample > low]).size:
            cuts = np.union1d(cuts, [above.min()])
        return [low, *cuts[cuts > low].tolist(), high]

    def _shown(self, value: Any) -> Any:
        if isinstance(value, str):
            return value == "true" if self._column.literal == "boolean" else value
        if self._column.type == "date":
            return spell_date(value)
        return int(value) if value.is_integer() and abs(value) <= 2**53 else value


def _range(low: float, high: float, is_last: bool) -> dict[str, Any]:
    value = f"[{spell_number(low)}, {spell_number(high)}{']' if is_last else ')'}"
    return {"value": value, "low": low, "high": high}
