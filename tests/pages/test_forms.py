import html
import re

import pytest

from service.pages.wording import figure, percent
from tests.running import LINE, ok


def alert(reply):
    assert reply.status_code in (400, 422), reply.text[-500:]
    return html.unescape(re.search(r'role="alert">(.*?)</p>', reply.text)[1])


def older_link(text):
    return html.unescape(re.search(r'href="(\?[^"]*cursor=\d+)"', text)[1])


def test_a_file_that_cannot_be_read_comes_back_with_the_reason(api, visit):
    reply = visit(api).post("/ui/datasets", files={"file": ("empty.csv", "")})
    assert "empty" in alert(reply)
    assert 'type="file"' in reply.text


def test_the_reading_options_reach_the_reader(api, visit):
    fields = {"header": "false", "types": "c1:category", "sheet": ""}
    reply = visit(api).post("/ui/datasets", fields, files={"file": ("a.csv", "01,3\n02,5\n")})
    dataset = ok(api.get("/v1/datasets/" + reply.url.rpartition("/")[2]))
    assert dataset["preview"] == [["01", 3], ["02", 5]]


def test_without_scripts_the_form_still_predicts(api, visit):
    model = api.fit(LINE + "5,11\n")
    assert (
        "<output>21.00</output>"
        in visit(api).post(f"/ui/models/{model['id']}", {"cell-0": "10"}).text
    )


def test_a_date_and_a_small_number_start_at_usual_values(api, visit):
    rows = "".join(f"2024-03-{day:02},{(1 + day % 3) / 1e5},{day % 7}\n" for day in range(1, 30))
    page = visit(api).get(f"/ui/models/{api.fit('day,dose,y' + chr(10) + rows)['id']}").text
    assert re.findall(r'name="cell-\d" value="(.*?)"', page) == ["2024-03-15", "2e-05"]


def test_a_model_s_page_says_what_its_dataset_took_along(api, visit):
    model, visitor = api.fit(), visit(api)
    assert visitor.post(f"/ui/datasets/{model['dataset']}/delete").ok
    page = visitor.get(f"/ui/models/{model['id']}").text
    assert "since the dataset was deleted" in page
    assert re.findall(r'id="plot-(.*?)"', page) == ["fit", "cost"]


@pytest.mark.parametrize("kind", ["models", "datasets", "jobs"])
def test_lists_go_page_by_page(api, visit, kind):
    older, newer, visitor = api.fit(), api.fit(), visit(api)
    field = {"models": "id", "datasets": "dataset", "jobs": "job"}[kind]
    first = visitor.get(f"/ui/{kind}?limit=1").text
    second = visitor.get(f"/ui/{kind}" + older_link(first)).text
    assert (newer[field] in first, older[field] in first) == (True, False)
    assert (newer[field] in second, older[field] in second) == (False, True)


def test_figures_keep_their_digits_and_a_chance_is_never_rounded_to_certainty():
    values = [None, 0.0, 12345, -1234.5, 0.5, -2e-7, 1e15]
    written = ["–", "0", "12,345", "−1,234", "0.500", "−2.00e-07", "1.00e+15"]
    assert list(map(figure, values)) == written
    assert list(map(percent, [0, 1e-9, 0.25, 0.9999])) == ["0.0%", "<0.1%", "25.0%", ">99.9%"]
