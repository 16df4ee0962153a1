"""Every kind of term and every family exports, and is explained, as it predicts."""

from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import pandas as pd
import pytest
from msgspec import structs

from service.errors import InvalidInputError
from service.export import to_onnx
from service.expressions import Column, DesignCell, call, place, shared
from service.families import FAMILIES
from service.families.family import ValueFamily
from service.features.terms import TERMS
from service.features.terms.term import DenseTerm
from tests.export.tables import answer
from tests.fitting import articles, fit, synthetic

QUICK = {"l2": 1, "validation": "none"}
SHAPED = {"curves": ["x0"], "pairs": [["x1", "shop"], ["x0", "day"]], "validation": "none"}
KNOTS = (1.0, 2.0, 4.5, 9.0)


@cache
def case(classes=0, text=False, shaped=False):
    """A new kind of term needs a column or an option here that makes the plan learn it."""
    table = synthetic(400, 2, classes).assign(
        shop=np.resize(["north", "south", "east"], 400),
        day=pd.date_range("2020-01-01", periods=400, freq="2D").strftime("%Y-%m-%d"),
    )
    table = (table.assign(story=articles(400).story) if text else table).astype(object)
    for start, name in enumerate(["x0", "shop", "day"]):
        table.loc[start::11, name] = None
    rows = table[::13].to_dict("records")
    return fit(table, **SHAPED if shaped else QUICK | {"degree": 2}), [
        *rows,
        rows[1] | {"shop": "west"},
    ]


def case_with(kind):
    for model, rows in (case(), case(text=True), case(shaped=True)):
        for term, span in model.plan.spans_of(kind):
            assert model.coefficients[span].any()
            return model, rows, term
    pytest.fail(f"No case has a term of the kind {kind.__name__}.")


@pytest.mark.parametrize("kind", TERMS)
def test_a_term_exports_as_it_predicts_or_has_no_formula_and_is_refused(agrees, kind):
    model, rows, term = case_with(kind)
    if term.formula() is not None:
        agrees(model, rows)
    else:
        with pytest.raises(InvalidInputError, match=f"{term.inexpressible}.*{term.inputs[0]!r}"):
            agrees(model, rows)


@pytest.mark.parametrize("kind", TERMS)
def test_a_term_is_explained_as_it_predicts(kind):
    model, rows, _ = case_with(kind)
    found = answer(model, rows, explain=True)
    total = found.explanation.baseline + found.explanation.values.sum(axis=1)
    assert total == pytest.approx(found.predictions, abs=1e-12)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_exports_as_it_predicts(agrees, family):
    if issubclass(family, ValueFamily):
        model, rows = case()
        agrees(replace(model, target=structs.replace(model.target, family=family())), rows)
    else:
        [found] = [each for each in map(case, (2, 3)) if type(each[0].target.family) is family]
        agrees(*found)


class Curve(DenseTerm, frozen=True, tag="trial curve"):
    """Piecewise linear in log(x0² + 1): its positions and its values both depend on the row."""

    width = len(KNOTS)

    def fill(self, chunk, cells, oddities):
        x = np.log(np.nan_to_num(chunk.numbers("x0")) ** 2 + 1)
        cells[:] = [np.interp(x, KNOTS, hat) for hat in np.eye(self.width)]

    def formula(self):
        x = call("coalesce", Column("x0"), 0.0)
        along = shared(place(shared(call("log", x * x + 1)), KNOTS))
        at = shared(call("least", call("floor", along), self.width - 2))
        t = shared(along - at)
        return [DesignCell(at, call("subtract", 1.0, t)), DesignCell(at + 1, t)]


def test_a_term_that_exports_have_not_heard_of_needs_only_its_formula(agrees):
    model = fit(synthetic(90, 1, 3), **QUICK)
    plan = structs.replace(model.plan, terms=[*model.plan.terms, Curve()])
    heights = np.random.default_rng(0).normal(size=(3, len(KNOTS)))
    model = replace(model, plan=plan, coefficients=np.hstack([model.coefficients / 100, heights]))
    agrees(model, [{"x0": x} for x in (0.5, 1.5, -3.0, 8.0, 20.0, 95.0, None)])


def test_an_onnx_graph_does_not_grow_a_node_for_each_product():
    table = synthetic(50, 12)
    low, high = (to_onnx(fit(table, degree=d, solver="gd", iterations=1, **QUICK)) for d in (2, 4))
    assert len(onnx.load_from_string(high).graph.node) < 2 * len(
        onnx.load_from_string(low).graph.node
    )
