"""A model's summary as text for a terminal."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from service.evaluation.summary import FIRST_PAGE, Selection, summary
from service.model.model import Model

FIGURES = (
    "r2",
    "adjusted_r2",
    "pseudo_r2",
    "residual_sd",
    "degrees_of_freedom",
    "deviance",
    "aic",
    "mean_squared_distance",
    "silhouette",
)
SHOWN_WORDS = 10
# A longer name sticks out, and does not widen every row.
WIDEST = 60

Lines = list[str]


def summary_table(model: Model, selection: Selection = FIRST_PAGE) -> str:
    found = summary(model, selection)
    title, *sections = _clusters(found) if model.clusters else _coefficients(model, found)
    figures = [
        [name.replace("_", " "), _number(found[name])]
        for name in FIGURES
        if found.get(name) is not None
    ]
    sections.insert(1, _aligned(figures, left=1))
    if (seen := selection.offset + len(found.get("terms", ()))) < found.get("total_terms", 0):
        sections.append(
            [f"There are {found['total_terms']:,} terms. For more, add ?offset={seen}."]
        )
    paragraphs = ("\n".join(map(_printable, lines)) for lines in (title, *sections) if lines)
    return "\n\n".join(paragraphs) + "\n"


def _coefficients(model: Model, found: Mapping[str, Any]) -> list[Lines]:
    assert model.target is not None
    classes, family = model.target.classes, model.target.family
    title = f"{family.title} regression of {found['target']} on {found['rows']:,} rows"
    if classes:
        title += f": log-odds of {classes[1] if len(classes) == 2 else 'each class'}"
        title += f" against {classes[0]}"
    names = ["class", "term"] if len(classes) > 2 else ["term"]
    fields = {"estimate": "estimate", "std_error": "std error", "statistic": found["test"]}
    fields |= {"p_value": "p", "ci_low": "95% low", "ci_high": "95% high"}
    if ratio := family.link.ratio:
        fields[ratio] = ratio.replace("_", " ")
    rows = [
        [*(str(term[name]) for name in names), *(_number(term[field], field) for field in fields)]
        for term in found["terms"]
    ]
    words = [
        f"{side['column']} for {side['for']}: {', '.join(side['words'][:SHOWN_WORDS])}"
        for side in found.get("words", ())
    ]
    reasons = dict.fromkeys(f"- {term['reason']}" for term in found["terms"] if "reason" in term)
    return [[title], _table([*names, *fields.values()], rows, len(names)), words, list(reasons)]


def _clusters(found: Mapping[str, Any]) -> list[Lines]:
    lines = []
    for group in found["clusters"]:
        lines.append(f"Cluster {group['cluster']}: {group['size']:,} rows ({group['share']:.0%})")
        lines += [
            f"  {t['term']} {t['mean']:.4g} (overall {t['overall']:.4g})" for t in group["traits"]
        ]
        lines += ["  " + ", ".join(group["words"])] if group["words"] else []
    tried = [[_number(value) for value in row.values()] for row in found["evidence"]]
    evidence = _table(["clusters", "cost", "silhouette"], tried, left=0) if tried else []
    return [[f"{len(found['clusters'])} clusters in {found['rows']:,} rows"], lines, evidence]


def _number(value: float | None, field: str = "") -> str:
    if value is None:
        return "-"
    if field == "p_value":
        return f"{value:.4f}" if value >= 1e-4 else "<0.0001"
    return f"{value:.2f}" if field == "statistic" and abs(value) < 1e6 else f"{value:.6g}"


def _printable(text: str) -> str:
    """A name must not break the table, or send a terminal commands."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _width(text: str) -> int:
    if text.isascii():
        return len(_printable(text))
    return sum(
        2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in _printable(text)
    )


def _table(headings: list[str], rows: list[list[str]], left: int) -> Lines:
    heading, *lines = _aligned([headings, *rows], left)
    return [heading, "-" * len(heading), *lines]


def _aligned(rows: Sequence[Sequence[str]], left: int) -> Lines:
    """The first `left` columns are text, and the others numbers."""
    widths = [min(max(map(_width, column)), WIDEST) for column in zip(*rows, strict=True)]

    def padded(index: int, cell: str) -> str:
        padding = " " * (widths[index] - _width(cell))
        return cell + padding if index < left else padding + cell

    return ["  ".join(padded(*cell) for cell in enumerate(row)) for row in rows]
