import pytest

from tests.fitting import synthetic


@pytest.mark.parametrize(("classes", "shown"), [(2, 1), (3, 3)])
def test_a_trial_shows_each_probabilitys_interval(api, visit, classes, shown):
    model = api.fit(synthetic(200, 1, classes).to_csv(index=False))
    page = visit(api).post(f"/ui/models/{model['id']}", {"cell-0": "50"}).text
    assert page.count(" of P(") == shown
