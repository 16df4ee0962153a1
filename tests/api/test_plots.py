import json

import pytest

from tests.running import LINE, ok, refusal, until

TABLE = "a,b,W,y\n" + "".join(
    f"{i},{i * 7 % 11},{1 + i % 2},{int(i % 5 < i / 8)}\n" for i in range(40)
)


def picture(api, path, **query):
    reply = api.get(path, params=query)
    assert reply.ok, reply.text
    return reply


def test_a_plot_comes_in_both_formats_as_the_document_says(each_api):
    path = f"/v1/models/{each_api.fit(TABLE)['id']}/plots/boundary"
    described = ok(each_api.get("/openapi.json"))["paths"]["/v1/models/{ref}/plots/{kind}.{format}"]
    svg, png = picture(each_api, path + ".svg", threshold=0.25), picture(each_api, path + ".png")
    assert "at threshold 0.25" in svg.text
    assert "default-src 'none'" in svg.headers["Content-Security-Policy"]
    assert png.content.startswith(b"\x89PNG")
    types = {reply.headers["Content-Type"].partition(";")[0] for reply in (svg, png)}
    assert types == described["get"]["responses"]["200"]["content"].keys()


@pytest.mark.parametrize(
    ("name", "status", "complaint"),
    [
        ("pie.svg", 404, "'learning-curve'"),
        ("cost.gif", 404, ".svg or .png"),
        ("roc.svg", 404, "two classes"),
        ("learning-curve.svg", 404, "validation"),
        ("fit.svg?x=z", 422, "'z' is not among"),
        ("fit.svg?colour=red", 422, "'colour' is not an option"),
        ("fit.svg?threshold=nan", 422, "threshold"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why(api, name, status, complaint):
    assert complaint in refusal(api.get(f"/v1/models/{api.fit()['id']}/plots/{name}"), status)


def test_plots_outlive_the_job_and_those_of_rows_end_with_the_dataset(api):
    model = api.fit(TABLE, weights="w", solver="gd", iterations=20)
    path = f"/v1/models/{model['id']}/plots/"
    before = picture(api, path + "surface.svg").content
    assert api.delete(f"/v1/jobs/{model['job']}").ok
    assert picture(api, path + "surface.svg").content == before
    assert api.delete(f"/v1/datasets/{model['dataset']}").ok
    assert "dataset was deleted" in refusal(api.get(path + "surface.svg"), 404)
    assert "dataset was deleted" in picture(api, path + "boundary.svg").text
    assert "at iteration 20" in picture(api, path + "cost.svg").text


def test_a_host_without_the_dataset_s_file_says_so(api):
    model = api.fit()
    [file] = api.home.rglob(model["dataset"])
    file.unlink()
    reply = api.get(f"/v1/models/{model['id']}/plots/residuals.svg")
    assert "not on this host" in refusal(reply, 404)


def test_an_imported_model_has_the_plots_that_need_no_training(api):
    exported = api.get(f"/v1/models/{api.fit(TABLE)['id']}/export?format=json")
    path = f"/v1/models/{ok(api.post('/v1/models', data=exported.content))['id']}/plots/"
    assert "imported" in picture(api, path + "boundary.svg").text
    assert "AUC" in picture(api, path + "roc.svg").text
    assert "imported" in refusal(api.get(path + "cost.svg"), 404)


def test_a_failed_job_has_its_cost_plot(api):
    job = api.job(api.upload(LINE), learning_rate=50)
    svg = picture(api, f"/v1/jobs/{job['id']}/plots/cost.svg").text
    assert "Diverged at a learning rate of 50: J = " in svg


def test_a_running_job_has_its_cost_plot(api):
    job = api.endless_job()
    try:
        path = f"/v1/jobs/{job['id']}/plots/cost.svg"
        until(lambda: "Running at a learning rate of 1e-09: J = " in picture(api, path).text)
    finally:
        api.delete(f"/v1/jobs/{job['id']}")


def test_extreme_figures_in_an_imported_model_never_crash_a_plot(api):
    trained = api.fit(TABLE, validation={"folds": 2})
    exported = api.get(f"/v1/models/{trained['id']}/export?format=json").text
    for value in (0, 1e305, -1e305):
        document = json.loads(exported)
        curve, bins = document["diagnosis"]["learning_curve"], document["curves"]["calibration"]
        for series in (curve["train"], curve["validation"], bins["predicted"]):
            series[-1] = value
        path = f"/v1/models/{ok(api.post('/v1/models', json=document))['id']}/plots"
        for kind in ("learning-curve", "calibration"):
            picture(api, f"{path}/{kind}.png")
