import io

import pytest
from pyarrow import parquet

from tests.running import LINE, ok, refusal

TABLE = '''amount,count,sold,seen,zip,plan,member,note
0.1,3,31/01/2024,2024-01-01T10:00:00.123Z,02139,"a, ""b""",true,"two
lines"
1e-300,,01/02/2024,2024-01-02T00:00:00Z,10001,plus,false,é
-1234.567,12000,,,,,,
1.7976931348623157e308,7,29/02/1904,2024-01-03T23:59:59Z,02139,plus,true,é
'''


def test_a_name_stands_for_the_id(each_api):
    id = each_api.upload(name="march")
    assert ok(each_api.get("/v1/datasets/march"))["id"] == id
    assert [d["id"] for d in ok(each_api.get("/v1/datasets?name=march"))["items"]] == [id]
    job = each_api.job("march", validation="none")
    assert (job["state"], job["dataset"]) == ("succeeded", id)
    assert each_api.post(f"/v1/models/{job['model']}/score", json={"dataset": "march"}).ok
    assert id in refusal(each_api.delete("/v1/datasets/march"), 422)
    assert each_api.delete(f"/v1/datasets/{id}").ok
    assert each_api.upload(name="march") != id


def test_no_two_datasets_share_a_name(each_api):
    def rename(ref, name):
        return each_api.call("PATCH", f"/v1/datasets/{ref}", json={"name": name})

    first, second = each_api.upload(name="april"), each_api.upload()
    assert "april" in refusal(each_api.post("/v1/datasets?name=april", data=LINE), 409)
    assert ok(each_api.get("/v1/datasets?limit=1"))["items"][0]["id"] == second
    assert "april" in refusal(rename(second, "april"), 409)
    assert "shaped like an id" in refusal(rename(second, first), 422)
    assert ok(rename("april", None))["name"] is None
    assert ok(rename(second, "april"))["name"] == "april"
    assert ok(each_api.get("/v1/datasets/april"))["id"] == second


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("table", [TABLE, 'x\n1\n""\n2.125\n'], ids=["kinds", "one column"])
def test_a_download_reads_back_as_the_same_table(api, format, table):
    first = api.upload(table)
    file = api.get(f"/v1/datasets/{first}/download?format={format}")
    assert f"{first}.{format}" in file.headers["Content-Disposition"]
    both = [ok(api.get(f"/v1/datasets/{id}")) for id in (first, api.upload(file.content))]
    for dataset in both:
        for column in dataset["columns"]:
            del column["spelling"]
    for key in ("rows", "columns", "preview"):
        assert both[1][key] == both[0][key]


def test_a_download_has_every_chunk_and_parquet_keeps_categories(api):
    table = "n,rank\n" + "".join(f"{n},{n % 3}\n" for n in range(600_000))
    id = api.upload(table, types="rank:category")
    assert api.get(f"/v1/datasets/{id}/download").text == table
    accept = {"Accept": "application/vnd.apache.parquet"}
    file = api.get(f"/v1/datasets/{id}/download", headers=accept).content
    again = ok(api.get(f"/v1/datasets/{api.upload(file)}"))
    assert again["columns"][1]["levels"] == dict.fromkeys("012", 200_000)


def test_a_formula_stays_text(api):
    id = api.upload("=A1+1,y\n=SUM(1),-1\nplain,2\n")
    assert api.get(f"/v1/datasets/{id}/download").text == "'=A1+1,y\n'=SUM(1),-1\nplain,2\n"
    file = api.get(f"/v1/datasets/{id}/download?format=parquet").content
    assert parquet.read_table(io.BytesIO(file))["=A1+1"].to_pylist() == ["=SUM(1)", "plain"]
