"""A model's summary as text for a terminal."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from service.evaluation.summary import FIRST_PAGE, Selection, summary
from service.families.links import LOGIT
from service.model.model import Model
from service.model.target import Target

FIGURES = (
    "r2",
    "adjusted_r2",
    "pseudo_r2",
    "deviance_explained",
    "residual_sd",
    "degrees_of_freedom",
    "dispersion",
    "deviance",
    "aic",
    "mean_squared_distance",
    "silhouette",
)
# A figure is left out beside another that says the same.
SAID_BY = {"pseudo_r2": "deviance_explained", "dispersion": "residual_sd"}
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
        if found.get(name) is not None and found.get(SAID_BY.get(name, "")) is None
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
    family, level = model.target.family, f"{100 * found['confidence']:.10g}%"
    names = ["class", "term"] if family.outputs > 1 else ["term"]
    fields = {"estimate": "estimate", "std_error": "std error", "statistic": found["test"]}
    fields |= {"p_value": "p", "ci_low": f"{level} low", "ci_high": f"{level} high"}
    ratios = {}
    if ratio := family.link.ratio:
        # Amounts have means, where counts have rates.
        ratios[ratio] = "mean ratio" if family.has_dispersion else ratio.replace("_", " ")
    words = [
        f"{side['column']} for {side['for']}: {', '.join(side['words'][:SHOWN_WORDS])}"
        for side in found.get("words", ())
    ]
    shown = {"estimate": "estimate"} if model.grids else fields
    terms = _entries(found["terms"], names, shown | ratios)
    sections = [[_title(model.target, found)], terms, errors_in_words(found), words]
    if "shapes" in found:
        figures = {"degrees_of_freedom": "effective df", "importance": "importance"}
        sections.insert(2, ["Curves and pairs", *_entries(found["shapes"], ["term"], figures)])
    remarked = found["terms"]
    if has_joint_tests(found):
        tests = {"terms": "terms", "statistic": "F" if found["test"] == "t" else "chi2"}
        table = _entries(found["columns"], ["column"], tests | {"p_value": "p"})
        sections.append(["Joint test of each column's terms", *table])
        remarked = [*remarked, *found["columns"]]
    if has_marginal_effects(model, found):
        table = _entries(found["marginal_effects"], names, fields)
        scale = "the probability" if family.link is LOGIT else found["target"]
        sections.append([f"Average marginal effects on {scale}", *table])
    reasons = dict.fromkeys(f"- {each['reason']}" for each in remarked if "reason" in each)
    return [*sections, list(reasons)]


def has_joint_tests(found: Mapping[str, Any]) -> bool:
    """Where each column has one term, they would only repeat the terms' own tests."""
    return any((test["terms"] or 0) > 1 for test in found["columns"])


def has_marginal_effects(model: Model, found: Mapping[str, Any]) -> bool:
    """Those of a straight line are its θ."""
    is_bent = model.plan.degree > 1 or (model.target and model.target.family.link.ratio)
    return bool(found["marginal_effects"] and is_bent)


def _title(target: Target, found: Mapping[str, Any]) -> str:
    classes, subject = target.classes, found["target"]
    if per := target.denominator:
        subject += f" {'per' if per.role == 'exposure' else 'out of'} {per.column.name}"
    title = f"{target.family.title} regression of {subject} on {found['rows']:,} rows"
    if classes:
        title += f": log-odds of {classes[1] if len(classes) == 2 else 'each class'}"
        return f"{title} against {classes[0]}"
    return (
        title
        if target.family.is_least_squares
        else f"{title}, with a {target.family.link.name} link"
    )


def errors_in_words(found: Mapping[str, Any]) -> Lines:
    kind = found["errors"]
    if isinstance(kind, Mapping):
        kind = f"clustered by {kind['cluster']} ({found['cluster_count']:,} clusters)"
    return [f"Standard errors are {kind}."] if kind else []


def _entries(
    entries: Sequence[Mapping[str, Any]], names: list[str], fields: Mapping[str, str]
) -> Lines:
    rows = [
        [*(str(entry[name]) for name in names), *(_number(entry[field], field) for field in fields)]
        for entry in entries
    ]
    return _table([*names, *fields.values()], rows, len(names))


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
