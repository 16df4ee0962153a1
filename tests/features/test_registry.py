"""What holds for every kind of term. tests/export has the document, SQL and ONNX."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from service.features.terms import TERMS
from service.features.terms.shapes import Shapes
from tests.fitting import articles, exact, fit, stored, synthetic


@cache
def trained(shaped):
    table = synthetic(240, 2).assign(
        c=np.resize(["a", "b", "c", None], 240),
        day=pd.date_range("2023-01-01", periods=240).strftime("%Y-%m-%d"),
        story=articles(240).story,
    )
    table.loc[:9, "x0"] = None
    dataset = stored(table)
    shapes = {"curves": ["x0"], "pairs": [["x1", "c"]], "validation": "none"}
    model = fit(dataset, **shapes) if shaped else exact(dataset, l2=1)
    return model, model.encoder.encode(dataset.table.read(0, model.wanted)).design.to_rows()


@pytest.mark.parametrize("kind", TERMS, ids=lambda kind: kind.__name__)
def test_a_terms_parts_agree_with_its_cells(kind):
    model, design = trained(shaped=kind is Shapes)
    types = {column.name: column.type for column in model.wanted}
    assert model.plan.spans_of(kind), "give the table above a column that makes this kind"
    for term, span in model.plan.spans_of(kind):
        assert (
            design[:, span].shape[1] == len(term.owners()) == len(term.metric(True)) == term.width
        )
        assert len(set(term.names())) == len(term.entries) == term.penalty().shape[-1]
        assert set(term.names()) <= set(model.terms)
        assert np.abs(design[:, span]).max() <= 1
        assert_allclose(design[:, span].mean(axis=0), term.average(), atol=1e-12)
        assert not list(term.faults(types))
