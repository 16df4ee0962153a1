"""What holds for every kind of term. tests/export has the document, SQL and ONNX."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from service.features.terms import TERMS
from tests.fitting import articles, exact, stored, synthetic


@cache
def trained():
    table = synthetic(240, 2).assign(
        c=np.resize(["a", "b", "c", None], 240),
        day=pd.date_range("2023-01-01", periods=240).strftime("%Y-%m-%d"),
        story=articles(240).story,
    )
    table.loc[:9, "x0"] = None
    dataset = stored(table)
    model = exact(dataset, l2=1)
    return model, model.encoder.encode(dataset.table.read(0, model.wanted)).design.to_rows()


@pytest.mark.parametrize("kind", TERMS, ids=lambda kind: kind.__name__)
def test_a_terms_parts_agree_with_its_cells(kind):
    model, design = trained()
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
