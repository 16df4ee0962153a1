import io
import re
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.running import LINE, ok

DAYS = "day,sales\n" + "".join(f"0{day}/02/2024,{day * 3}\n" for day in range(1, 9))


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.title = "Stock"
    for row in [("item", "count"), ("nut", 1), ("bolt", 2), ("nut", 5)]:
        book.active.append(row)
    sales = book.create_sheet("Sales")
    for line in DAYS.split():
        sales.append(line.split(","))
    book.save(file)
    return file.getvalue()


def choose(page, content, name=None):
    name = name or f"{secrets.token_hex(4)}.csv"
    content = content if isinstance(content, bytes) else content.encode()
    page.locator("[type=file]").set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": content}
    )
    return name


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def upload(page, content, name=None, **options):
    page.goto("/ui/datasets")
    name = choose(page, content, name)
    page.get_by_text("How the file is written").click()
    for option, value in options.items():
        page.locator(f"[name={option}]").fill(value)
    press(page, "Upload")
    return name


def shown(page, api):
    return ok(api.get("/v1/datasets/" + page.url.rpartition("/")[2]))


def kept_files(api):
    return next(api.home.glob("*/uploads"))


def made_from(api, filename):
    listed = ok(api.get("/v1/datasets?limit=1000"))["items"]
    return [each["id"] for each in listed if each["filename"] == filename]


def test_a_second_sheet_with_ambiguous_dates_takes_two_clicks(page, api):
    upload(page, workbook(), "shop.xlsx")
    first = page.url
    press(page, "Sales")
    expect(page.locator("h1")).to_have_text("In which order are the dates written?")
    assert "?dates" not in page.inner_text("main")
    page.reload()
    press(page, "Month first")
    dataset = shown(page, api)
    assert (dataset["reading"]["sheet"], dataset["preview"][2][0]) == ("Sales", "2024-03-02")
    assert re.search("Excel.*Sales.*month first", page.inner_text(".facts"), re.DOTALL)

    page.get_by_text("Change how it is read").click()
    page.get_by_label("Date order").select_option("dmy")
    press(page, "Read it again")
    dataset = shown(page, api)
    assert dataset["preview"][2][0] == "2024-02-03"
    assert made_from(api, "shop.xlsx") == [dataset["id"]]
    page.goto(first)
    assert page.url.endswith(dataset["id"])

    page.get_by_text("Change how it is read").click()
    page.locator("select[name=sheet]").select_option("Stock")
    press(page, "Read it again")
    assert shown(page, api)["preview"][0] == ["nut", 1]


def test_a_refusal_keeps_every_option(page, api):
    upload(page, workbook(), sheet="Sales", na="3")
    press(page, "Day first")
    assert shown(page, api)["preview"][:2] == [["2024-02-01", None], ["2024-02-02", 6]]


def test_a_bad_cell_can_be_counted_as_blank(page, api):
    upload(page, "x,y\n" + "".join(f"{n}.5,{n}\n" for n in range(40)) + '"oops, no",1\n')
    press(page, "Count “oops, no” as blank")
    assert shown(page, api)["columns"][0]["missing"] == 1


def test_an_encoding_is_chosen_by_its_language(page, api):
    upload(page, "都市,面積\n東京,30\n大阪,45\n".encode("cp932"))
    press(page, "Read as Japanese")
    assert shown(page, api)["preview"][0] == ["東京", 30]


def test_names_and_types_change_beside_an_empty_column_and_the_name_goes_along(page, api):
    filename = upload(page, "a,,b,\n1,,2,5\n3,,4,6\n5,,7,8\n")
    page.get_by_label("Dataset’s name").fill("my rooms ")
    press(page, "Save name")
    page.get_by_label("Name of b").fill("<b>, c")
    page.get_by_label("Type of b").select_option("category")
    press(page, "Apply changes")
    dataset = shown(page, api)
    column = next(each for each in dataset["columns"] if each["name"] == "<b>, c")
    assert (column["type"], set(column["levels"])) == ("category", {"2", "4", "7"})
    assert (dataset["name"], made_from(api, filename)) == ("my-rooms", [dataset["id"]])

    page.get_by_text("Change how it is read").click()
    page.locator("select[name=header]").select_option("false")
    press(page, "Read it again")
    assert shown(page, api)["rows"] == 4


def test_a_dataset_that_a_model_used_stays_and_lists_it(page, api):
    filename = upload(page, LINE)
    used = shown(page, api)["id"]
    job = ok(api.post("/v1/jobs?wait=120", json={"dataset": used, "target": "y", "name": "kept"}))
    assert api.delete(f"/v1/jobs/{job['id']}").ok
    page.reload()
    expect(page.get_by_role("link", name="kept, version 1")).to_be_visible()
    page.get_by_label("Name of x").fill("size")
    press(page, "Apply changes")
    expect(page.get_by_text("The earlier one stays")).to_be_visible()
    assert made_from(api, filename) == [shown(page, api)["id"], used]


def test_an_identifier_is_marked_and_can_be_made_a_category(page, api):
    upload(page, "customer_id,y\n" + "".join(f"C{n:04}x,{n % 7}\n" for n in range(60)))
    expect(page.get_by_text("identifier: left out")).to_be_visible()
    page.get_by_label("Type of customer_id").select_option("category")
    press(page, "Apply changes")
    assert not shown(page, api)["columns"][0]["identifier"]


def test_a_file_that_is_gone_is_asked_for_again_with_its_options(page, api):
    upload(page, workbook(), sheet="Sales")
    shutil.rmtree(kept_files(api))
    press(page, "Day first")
    expect(page.get_by_text("no longer kept")).to_be_visible()
    choose(page, workbook())
    press(page, "Upload")
    assert shown(page, api)["preview"][1][0] == "2024-02-02"
    shutil.rmtree(kept_files(api))
    page.reload()
    expect(page.get_by_role("link", name="upload it again")).to_be_visible()


def test_another_key_cannot_reach_the_file(api, visit):
    mine = visit(api)
    theirs = visit(api, ok(api.post("/v1/keys", json={"scope": "write"}))["key"])
    asked = mine.post("/ui/datasets", files={"file": ("a.csv", DAYS)}).url.removeprefix(api.url)
    assert theirs.get(asked).status_code == 404
    assert theirs.post(asked, {"answer": "dates=dmy"}).status_code == 404
    made = mine.post(asked, {"answer": "dates=dmy"}).url.removeprefix(api.url)
    assert theirs.post(f"{made}/read", {"dates": "mdy"}).status_code == 404
    assert mine.post(f"{made}/read", {"dates": "mdy"}).ok


def test_a_double_click_makes_one_dataset(page, api):
    page.goto("/ui/datasets")
    filename = choose(page, LINE)
    page.get_by_role("button", name="Upload").dblclick()
    page.wait_for_url("**/ui/datasets/dataset_*")
    assert len(made_from(api, filename)) == 1


def test_without_scripts_forms_sent_twice_at_once_make_one_dataset(api, visit):
    visitor, files = visit(api), {"file": ("twice.csv", LINE)}

    def twice(path, fields, **options):
        with ThreadPoolExecutor(2) as pool:
            replies = list(pool.map(lambda _: visitor.post(path, fields, **options), range(2)))
        assert all(reply.ok for reply in replies)
        [dataset] = made_from(api, "twice.csv")
        return dataset

    first = twice("/ui/datasets", {"once": "1"}, files=files)
    assert twice(f"/ui/datasets/{first}/read", {"once": "2", "name-0": "size"}) != first


def test_the_list_finds_names_and_updates_itself(page, api):
    api.upload()
    page.goto("/ui/datasets")
    page.get_by_label("Search datasets").fill("quarterly")
    press(page, "Find")
    expect(page.locator("#datasets a")).to_have_count(0)
    ok(api.post("/v1/datasets?name=Quarterly-sales", data=LINE))
    expect(page.locator("#datasets a")).to_have_text(["Quarterly-sales"])


def test_a_dataset_is_downloaded_and_deleted_with_its_file(page, api):
    upload(page, "x,y\n1,2\n3,5\n")
    dataset = shown(page, api)["id"]
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text("utf-8-sig").split() == ["x,y", "1,2", "3,5"]
    [note] = api.home.glob(f"*/uploads/*/{dataset}")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.get_by_text("The dataset was deleted")).to_be_visible()
    assert dataset not in page.content()
    assert not note.parent.exists()


@pytest.mark.parametrize("rows", ["1,2\n3,4\n", "01/02/2024,2\n03/04/2024,4\n"])
def test_long_names_fit_a_phone(page, rows):
    page.set_viewport_size({"width": 360, "height": 700})
    upload(page, f"{'w' * 150},y\n{rows}", "f" * 200 + ".csv")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.goto("/ui/datasets")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
