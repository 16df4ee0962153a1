"""A model's table of coefficients and statistics, as JSON and for a terminal."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

from scipy import special

from service.model.model import Model

CONFIDENCE = 0.95
TEST_FIELDS = ("std_error", "statistic", "p_value", "ci_low", "ci_high")


def summary(model: Model) -> dict[str, Any]:
    inference, classes = model.inference, model.target.classes
    rows = _estimates(model)
    for row, error in zip(rows, inference.std_errors or [None] * len(rows), strict=True):
        row |= _test(row["estimate"], error, inference.degrees_of_freedom)
        if classes:
            ends = {
                "odds_ratio": "estimate",
                "odds_ratio_low": "ci_low",
                "odds_ratio_high": "ci_high",
            }
            row |= {name: _exp(row[field]) for name, field in ends.items()}
        if row["p_value"] is None:
            row["reason"] = (
                inference.reason if error is None else "The fit is exact: there is no noise."
            )
    r2 = {} if classes else {"r2": model.metrics["train"]["r2"]}
    return {
        "task": model.task,
        "target": model.target.column.name,
        **({"reference_class": classes[0]} if classes else {}),
        "rows": model.fit.rows,
        "test": "z" if classes else "t",
        "degrees_of_freedom": inference.degrees_of_freedom,
        "confidence": CONFIDENCE,
        "terms": rows,
        **r2,
        **dict.fromkeys(("deviance", "null_deviance", "log_likelihood", "aic", "bic")),
        **inference.figures,
        "reason": inference.reason,
    }


def summary_table(model: Model) -> str:
    found, classes = summary(model), model.target.classes
    kind = "Linear" if not classes else "Logistic" if len(classes) == 2 else "Softmax"
    title = f"{kind} regression of {found['target']} on {found['rows']:,} rows"
    if classes:
        modelled = classes[1] if len(classes) == 2 else "each class"
        title += f": log-odds of {modelled} against {classes[0]}"
    headings = {"class": "class"} if len(classes) > 2 else {}
    headings |= {"term": "term", "estimate": "estimate", "std_error": "std error"}
    headings |= {
        "statistic": found["test"],
        "p_value": "p",
        "ci_low": "95% low",
        "ci_high": "95% high",
    }
    headings |= {"odds_ratio": "odds ratio"} if classes else {}
    rows = [[_cell(term[field], field) for field in headings] for term in found["terms"]]
    table = _aligned(
        [list(headings.values()), *rows], left=len(headings.keys() & {"class", "term"})
    )
    names = (
        "r2",
        "adjusted_r2",
        "pseudo_r2",
        "residual_sd",
        "degrees_of_freedom",
        "deviance",
        "aic",
    )
    figures = [
        [name.replace("_", " "), _cell(found[name], name)]
        for name in names
        if found.get(name) is not None
    ]
    reasons = dict.fromkeys(f"- {term['reason']}" for term in found["terms"] if "reason" in term)
    sections = [
        [_printable(title)],
        [table[0], "-" * _width(table[0]), *table[1:]],
        _aligned(figures, 1),
        reasons,
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _estimates(model: Model) -> list[dict[str, Any]]:
    if model.theta.ndim == 1:
        return [
            {"term": t, "estimate": e}
            for t, e in zip(model.terms, model.theta.tolist(), strict=True)
        ]
    contrasts = zip(
        model.target.classes[1:], (model.theta[1:] - model.theta[0]).tolist(), strict=True
    )
    return [
        {"class": label, "term": term, "estimate": estimate}
        for label, estimates in contrasts
        for term, estimate in zip(model.terms, estimates, strict=True)
    ]


def _test(estimate: float, error: float | None, freedom: float | None) -> dict[str, float | None]:
    if not error:
        return dict.fromkeys(TEST_FIELDS) | {"std_error": error}
    statistic, tail = estimate / error, (1 - CONFIDENCE) / 2
    if freedom is None:
        beyond, reach = special.ndtr(-abs(statistic)), -special.ndtri(tail)
    else:
        beyond, reach = special.stdtr(freedom, -abs(statistic)), -special.stdtrit(freedom, tail)
    values = (error, statistic, 2 * beyond, estimate - reach * error, estimate + reach * error)
    return dict(zip(TEST_FIELDS, map(float, values), strict=True))


def _exp(exponent: float | None) -> float | None:
    return math.exp(exponent) if exponent is not None and exponent < 700 else None


def _cell(value: Any, field: str) -> str:
    if value is None or field in ("class", "term"):
        return "-" if value is None else _printable(str(value))
    if field == "p_value":
        return f"{value:.4f}" if value >= 1e-4 else "<0.0001"
    return f"{value:.2f}" if field == "statistic" and abs(value) < 1e6 else f"{value:.6g}"


def _printable(text: str) -> str:
    """A name must not break the table, or send a terminal commands."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _aligned(rows: Sequence[Sequence[str]], left: int) -> list[str]:
    """The first `left` columns are text, and the others numbers."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(index: int, cell: str) -> str:
        padding = " " * (widths[index] - _width(cell))
        return cell + padding if index < left else padding + cell

    return ["  ".join(padded(*cell) for cell in enumerate(row)) for row in rows]
