import math

import numpy as np
import pandas as pd
import pytest

from service.blocks import Threads
from service.descent.objective import Objective
from service.descent.penalty import Penalty
from service.training.options import Options
from service.training.roles import assign_roles
from service.training.solver import Solver
from service.training.training_set import load
from service.training.trial import trial, trial_on_seen_words
from tests.fitting import stored


def test_leaving_out_the_words_that_a_sample_lacks_leaves_its_fit_as_it_is():
    random, options = np.random.default_rng(0), Options(target="y")
    words = np.array(["".join(random.choice(list("etaoinshr"), 6)) for _ in range(1500)])
    texts = [*map(" ".join, random.choice(words, (600, 12)))]
    table, description = stored(pd.DataFrame({"text": texts, "y": random.choice(list("abc"), 600)}))
    data = load(table, assign_roles(options, description), options, None, Threads(), math.inf)
    basis, penalty = Solver(options, data).best_scaling.basis, Penalty(l2=1)
    loss = data.problem.of_block(data.problem.sample(40)).mean_loss(basis)

    found, whole = trial_on_seen_words(loss, penalty, data.plan, None), trial(loss, penalty)

    assert not loss.exact
    assert np.count_nonzero(found) < len(found) / 2
    cost, least = (Objective(loss, penalty).at(theta).cost for theta in (found, whole))
    assert cost == pytest.approx(least, abs=1e-6)
