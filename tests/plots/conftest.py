import pytest

from service.descent.history import History
from service.plots import Subject
from service.training.options import Options
from tests.fitting import fit, stored


@pytest.fixture(scope="session")
def trained():
    """Trains, and gives what a plot is drawn from."""

    def train(table, **options):
        dataset, history, options = stored(table), History(), {"target": "y", **options}
        model = fit(dataset, history, **options)
        return Subject(model, Options(**options), history.costs(), history.path(), dataset.table)

    return train
