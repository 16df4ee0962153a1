"""From a tally to a verdict on each column, the largest effect on predictions first."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from service.blocks import Floats
from service.evaluation.drift.columns import MAX_LABEL, MISSING, Column, Columns, Facet
from service.evaluation.drift.counting import Counter, bounded
from service.evaluation.drift.shifts import FALSE_ALARMS
from service.model.profile import Tally
from service.notices import Notice, quoted


@dataclass(frozen=True)
class Finding:
    column: Column
    drifted: bool
    effect: float
    # Allowing for all the shares and columns that were tested.
    p_value: float
    distance: float
    # The share that tells most.
    facet: Facet
    at: int


class Report:
    @np.errstate(all="ignore")
    def __init__(self, counter: Counter, tally: Floats) -> None:
        self._model, self._layout = counter.model, counter.layout
        self._columns = columns = Columns(counter, tally)
        self._before, self._now = columns.before, columns.now
        self.rows = round(self._now.rows)
        found = (
            map(self._judge, columns, _effects(self._before, self._now), strict=True)
            if self.rows
            else ()
        )
        self.findings = sorted(found, key=lambda each: (-each.effect, not each.drifted))
        self.drifted = [each for each in self.findings if each.drifted]

    def _judge(self, column: Column, effect: float) -> Finding:
        # Bonferroni's bound, over both sides of each share and over the columns.
        tests = 2 * sum(facet.choices for facet in column.facets) * len(self._layout.wanted)
        best, least, largest = (False, -1.0, column.facets[-1], 0), 1.0, 0.0
        for facet in (facet for facet in column.facets if len(facet.shares.now)):
            p_values, distances, is_large = facet.shares.discounted(self._now.worth).test()
            alarms = is_large & (p_values * tests <= FALSE_ALARMS)
            sizes = np.abs(facet.shares.changes) * (distances > 0)
            at = int(np.argmax(sizes + 2 * alarms))
            if (alarms[at], sizes[at]) > best[:2]:
                best = bool(alarms[at]), sizes[at], facet, at
            least, largest = min(least, p_values.min() * tests), max(largest, distances.max())
        return Finding(column, best[0], float(effect), float(least), float(largest), *best[2:])

    def notice(self) -> Notice | None:
        if not self.drifted:
            return None
        names = [each.column.name for each in self.drifted]
        detail = f"These rows differ from those of training in {quoted(names)}."
        return Notice("drift", f"{detail} {sentence(self.drifted[0])}", names)

    @np.errstate(all="ignore")
    def to_json(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "training_rows": round(self._before.rows),
            "drifted": bool(self.drifted),
            "columns": [self.describe(each) for each in self.findings],
            "predictions": self._predictions() if self.rows else None,
        }

    def describe(self, finding: Finding) -> dict[str, Any]:
        name = finding.column.name
        place = self._layout.places[name]
        bins = finding.column.bins()
        if self._layout.wanted[place].type != "text":  # A missing text has no words.
            bins.append((MISSING, self._before.missing[place], self._now.missing[place]))
        return {
            "column": name,
            "drifted": finding.drifted,
            "effect": finding.effect,
            "distance": finding.distance,
            "p_value": finding.p_value,
            "detail": sentence(finding),
            "missing": self._means(self._before.missing[place], self._now.missing[place]),
            "bins": self._bins(bins),
        }

    def _predictions(self) -> dict[str, Any]:
        before, now, target = self._before, self._now, self._model.target
        if self._layout.outputs > 1 or not target:
            classes = self._model.classes or range(self._layout.outputs)
            labels = (str(label)[:MAX_LABEL] for label in classes)
            bins = self._bins(zip(labels, before.predicted, now.predicted, strict=True))
            return {"mean": None, "bins": bins}

        def spell(score: float) -> str:
            return f"{target.family.link.mean(np.array(score)):.4g}"

        _, counts = self._columns.measure(-1, spell, (before.rows, now.rows))
        return {"mean": self._means(before.totals[2], now.totals[2]), "bins": self._bins(counts())}

    def _bins(self, bins: Iterable[tuple[str, float, float]]) -> list[dict[str, Any]]:
        kept = (each for each in bins if max(each[1:]) > 1e-6)
        return [{"label": label, **self._means(old, new)} for label, old, new in kept]

    def _means(self, before: float, now: float) -> dict[str, float]:
        return {"training": float(before / self._before.rows), "now": float(now / self._now.rows)}


def _effects(before: Tally, now: Tally) -> Floats:
    """How far each column's contributions have moved: in their mean, or else in their size.

    The second shows a column that has gone null, and so counts as average in every row.
    """
    means = np.abs(now.signed / now.rows - before.signed / before.rows).mean(axis=1)
    return bounded(np.fmax(means, np.abs(now.sizes / now.rows - before.sizes / before.rows)))


def sentence(finding: Finding) -> str:
    name, shares, at = repr(finding.column.name), finding.facet.shares, finding.at
    size = f"{finding.effect:{',.0f' if 10 <= finding.effect < 1e12 else '.2g'}}"
    effect = f"the score by {size} on average"
    if not finding.drifted:
        state = finding.column.excuse or "shows no shift that is both large and beyond chance"
        return f"{name} {state}. Its differences move {effect}."
    before, now = shares.before[at] / shares.rows_before, shares.now[at] / shares.rows_now
    change = f"in {_percent(now)} of the rows, against {_percent(before)} expected from training"
    return f"{name} is {finding.facet.kind(at)} {change}. Its shift moves {effect}."


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < min(share, 1 - share) < 0.1 else f"{min(share, 1):.0%}"
