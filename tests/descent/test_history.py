import numpy as np

from service.descent.history import History


def recorded(steps):
    history = History()
    for step in range(steps + 1):
        history.record(step, 1 / (step + 1), np.array([float(step)]))
    return history


def test_ten_thousand_steps_are_kept_whole():
    assert recorded(10_000).costs()["iteration"] == list(range(10_001))


def test_a_longer_run_is_thinned_and_keeps_both_ends():
    costs = recorded(45_001).costs()
    assert (costs["iteration"][0], costs["iteration"][-1]) == (0, 45_001)
    assert 5000 < len(costs["cost"]) <= 10_002
    assert costs["cost"] == [1 / (step + 1) for step in costs["iteration"]]


def test_the_path_keeps_the_first_steps_and_the_last():
    path = recorded(45_001).path()
    assert path["iteration"][:20] == list(range(20))
    assert path["theta"][-1] == [45_001]
    assert len(path["theta"]) < 250
