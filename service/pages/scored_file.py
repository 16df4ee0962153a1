"""A table with its predictions, written for a spreadsheet, and what its page says of it."""

import codecs
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

from service.actions.predictions import Answers, Batch
from service.api import reply_columns, spreadsheet
from service.notices import Notice
from service.pages.wording import figure, percent

PREVIEW_ROWS, PREVIEW_KEPT, PREVIEW_NUMBERS = 8, 4, 6


@dataclass
class ScoredFile:
    rows: int = 0
    # About the table as a whole.
    notices: Sequence[Notice] = ()
    # The first of each kind, by code and column, and the rows that have it.
    oddities: dict[tuple[str, ...], Notice] = field(default_factory=dict)
    odd_rows: Counter[tuple[str, ...]] = field(default_factory=Counter)
    # How often each class or cluster was predicted.
    labels: Counter[object] = field(default_factory=Counter)
    preview: dict[str, list[str]] = field(default_factory=dict)

    def write(self, answers: Answers, path: Path) -> None:
        with path.open("wb") as file:
            file.write(codecs.BOM_UTF8)  # Without it, Excel garbles all but ASCII.
            spreadsheet.write(self._noting(answers.batches), file)
        self.notices = answers.notices

    def _noting(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        names: list[str] = []
        for batch in batches:
            names = names or _free_names(batch)
            batch.kept = dict(zip(names, batch.kept.values(), strict=True))
            self.rows += batch.rows
            self.preview = self.preview or _preview(batch)
            if isinstance(labels := batch.prediction.predictions, list):
                self.labels.update(labels)
            for notice in batch.prediction.warnings:
                kind = (notice.code, *notice.columns)
                self.oddities.setdefault(kind, notice)
                self.odd_rows[kind] += len(notice.rows)
            yield batch


def _free_names(batch: Batch) -> list[str]:
    """For the kept columns. A file that was scored before has a `prediction` of its own."""
    if not batch.kept:
        return []
    added = reply_columns.column_names(replace(batch, kept={}))
    clashes, taken, names = {name for name in added if name in batch.kept}, set(batch.kept), []
    for name in batch.kept:
        if name in clashes:
            while name in taken:
                name = f"earlier_{name}"
            taken.add(name)
        names.append(name)
    return names


def _preview(batch: Batch) -> dict[str, list[str]]:
    shown = {
        name: [cell or "" for cell in cells[:PREVIEW_ROWS]]
        for name, cells in islice(batch.kept.items(), PREVIEW_KEPT)
    }
    first = batch.prediction.predictions[:PREVIEW_ROWS]
    is_labels = isinstance(first, list)
    shown["prediction"] = [str(each) if is_labels else figure(float(each), 4) for each in first]
    names = islice(reply_columns.column_names(replace(batch, kept={})), 1, None)
    blocks = (values.reshape(batch.rows, -1).T for _, _, values in reply_columns.numbers(batch))
    columns = islice(chain.from_iterable(blocks), PREVIEW_NUMBERS)
    for name, values in zip(names, columns, strict=False):
        numbers, is_share = values[:PREVIEW_ROWS].tolist(), name.startswith("probability")
        shown[name] = [percent(each) if is_share else figure(each, 4) for each in numbers]
    return shown
