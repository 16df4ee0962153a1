"""Mini-batch descent on a table that is too long to shuffle whole."""

from collections import Counter

import numpy as np
import pytest

from service.blocks import Block, Design, Source
from service.descent import gradient
from service.descent.basis import Basis
from service.descent.history import History
from service.descent.loop import Limits, Stop, descend
from service.descent.mean_loss import Extent, MeanLoss
from service.descent.objective import Objective
from service.descent.penalty import Penalty
from service.families.gaussian import Gaussian

CHUNK_ROWS = 20


def sorted_line(chunks, reads):
    """Iterates on chunks that are made anew, and counted in `reads`, each time they are used."""
    x = np.linspace(-2, 2, chunks * CHUNK_ROWS).reshape(chunks, -1)

    def load(chunk):
        reads.append(chunk)
        return [Block(Design(np.array([np.ones(CHUNK_ROWS), x[chunk]])), 3 + 2 * x[chunk])]

    source = Source(range(chunks), load)
    loss = MeanLoss(source, Extent.of(source), Gaussian(), Basis.plain(2))
    descent = gradient.MiniBatchDescent(Objective(loss, Penalty()), 50, seed=0)
    return descent.iterates(loss.origin(), descent.safe_rate())


@pytest.fixture(autouse=True)
def eight_chunks_a_round(monkeypatch):
    monkeypatch.setattr(gradient, "ROUND_CELLS", 8 * 2 * CHUNK_ROWS)


@pytest.mark.parametrize("chunks", [40, 75, 640])
def test_an_epoch_reads_each_chunk_a_few_times_however_many_there_are(chunks):
    iterates = sorted_line(chunks, reads := [])
    next(iterates)
    reads.clear()
    next(iterates)
    counts = Counter(reads)
    assert len(counts) == chunks
    assert len(set(counts.values())) == 1
    assert 2 <= counts[0] <= 5


def test_a_sorted_table_of_many_hands_reaches_its_optimum():
    outcome = descend(sorted_line(100, []), Limits(iterations=50, tolerance=1e-8), History())
    assert outcome.stop is Stop.CONVERGED
    assert outcome.last.theta == pytest.approx([3, 2])
