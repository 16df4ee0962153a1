"""Every remedy is data, and the pages and the command line word it without the API's terms."""

import ast
import json
import re
import shlex
from dataclasses import asdict, fields
from pathlib import Path

import pytest

import service
from service.errors import NotFoundError
from service.notices import Notice
from service.pages.advice import LABELS, advice, label
from service.remedies import query, retype
from service.table.options import ReadOptions
from service.training.options import Options
from theta.shell import options as flags
from theta.shell.advice import reworded

SOURCE = Path(service.__file__).parent
OPTIONS = {field.name for kind in (ReadOptions, Options) for field in fields(kind)}
OPTIONS |= {"explain", "interval", "strict", "name"}
QUERY = re.compile(r"(?:^|\s)\?\w+=")
API_TERMS = re.compile(
    r'\?\w+=|/v1/|/docs|`|":|The option|\b[a-z]+_[a-z]+\b|\bl[12]\b(?!\))|\bnull\b'
)
# Where each maker of remedies takes its option.
OPTION_AT = {"Remedy": 1, "moving": 1, "query": 0, "setting": 0, "mention": 0, "misused": 0}


def table(header, row, rows=40):
    return "\n".join([header, *map(row, range(rows))]) + "\n"


LINE = table("x,z,y", lambda i: f"{i},{i * 7 % 11},{3 * i + i * 5 % 7}")
DATES = "when,y\n01/02/2024,1\n03/04/2024,2\n"
FILES = {
    "dates": (DATES, {}),
    "decimal": ("x;y\n1.234;1\n5.678;2\n", {}),
    "separator": (LINE + "1,2,3,4,5\n" + "1,2,3\n" * 3, {}),
    "encoding": ("town,y\nZürich,1\nKöln,2\n".encode("cp1252"), {"encoding": "utf-8"}),
    "header": ("1,2\n3,4\n5,6\n", {}),
    "skip": ("Sales by town\n\n" + LINE, {}),
    "types": (table("x,y", lambda i: f"{i} kg,{i}"), {}),
    "na": (LINE + "lots,1,1\n", {"types": "x:number"}),
    "columns": (LINE, {"columns": "a,b"}),
    "sheet": (LINE, {"sheet": "2024"}),
    "all_rows": ("town,y\na,1\nb,2\nc,4\nTotal,7\n", {}),
}
JOBS = {
    "learning_rate": (LINE, {"learning_rate": 50}),
    "iterations": (LINE, {"learning_rate": 0.001, "iterations": 2}),
    "degree": (LINE, {"degree": 99}),
    "batch_size": (LINE, {"batch_size": 3}),
    "solver": (LINE, {"solver": "gd", "l1": 1}),
    "family": (LINE, {"family": "binomial"}),
    "power": (LINE, {"power": 1.5}),
    "initial_theta": (LINE, {"initial_theta": [1]}),
    "class_weight": (LINE, {"class_weight": "balanced"}),
    "features": (table("id,x,y", lambda i: f"c{i:03},{i % 7},{i % 9 + 0.5}", 200), {}),
    "task": (table("x,y", lambda i: f"{i},{i % 3}", 90), {}),
    "l2": (table("x,y", lambda i: f"{i},{int(i > 19)}"), {"l2": 0}),
    "shape": (table("x,y", lambda i: f"{i},{(i - 100) ** 2 + i * 37 % 101}", 200), {}),
}


def upload(api, body, **options):
    return api.post("/v1/datasets", data=body, params=options).json()


def check(option, messages):
    remedies = [remedy for message in messages for remedy in message.get("remedies", ())]
    assert option in {remedy["option"] for remedy in remedies}, messages
    for message in messages:
        text, own = message.get("detail") or message["advice"], message.get("remedies", ())
        assert all(each["phrase"] in text and each["option"] in OPTIONS for each in own)
        shown = advice(message)
        assert not API_TERMS.search(re.sub(r"'\w+'", "", shown)), shown
        assert len(re.findall(r"\.(?: [A-Z“]|$)", shown)) >= len(re.findall(r"\. [A-Z?]|\.$", text))
        assert not QUERY.search(reworded(text, own))


@pytest.mark.parametrize("option", FILES)
def test_a_message_about_a_file_carries_its_option(api, option):
    body, options = FILES[option]
    reply = upload(api, body, **options)
    check(option, reply.get("warnings", [reply]))


@pytest.mark.parametrize("option", JOBS)
def test_a_message_about_a_job_carries_its_option(api, option):
    body, options = JOBS[option]
    request = {"dataset": upload(api, body)["id"], "target": "y", **options}
    job = api.post("/v1/jobs", json=request, params={"wait": 60}).json()
    if job.get("model"):
        path = f"/v1/models/{job['model']}"
        check(option, [*api.get(path).json()["warnings"], api.get(f"{path}/diagnosis").json()])
    else:
        check(option, [job.get("error", job)])


@pytest.mark.parametrize("option", ["dates", "decimal", "na", "encoding"])
def test_the_first_suggested_value_settles_the_question(api, option):
    body, options = FILES[option]
    remedy = upload(api, body, **options)["remedies"][0]
    assert upload(api, body, **options | {option: remedy["values"][0]})["rows"]


def test_each_front_end_has_its_own_words(api):
    problem = upload(api, DATES)
    assert problem["detail"].endswith("it. Add ?dates=dmy, ?dates=mdy or ?dates=ymd.")
    assert advice(problem).endswith("it. Set “Date order” to “day first” or “month first”.")
    typed = reworded(problem["detail"], problem["remedies"])
    assert typed.endswith("it. Add --dates dmy or --dates mdy.")


def calls_and_literals():
    for path in SOURCE.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        named = [n for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)]
        yield path, nodes, [call for call in named if call.func.id in OPTION_AT]


def test_each_remedy_in_the_source_names_a_real_option():
    places = (c.args[OPTION_AT[c.func.id]] for *_, calls in calls_and_literals() for c in calls)
    named = {place.value for place in places if isinstance(place, ast.Constant)}
    assert len(named) > 25
    assert named | LABELS.keys() <= OPTIONS


def test_no_message_about_a_table_or_a_fit_spells_a_query_outside_a_remedy():
    checked = 0
    for path, nodes, calls in calls_and_literals():
        if path.relative_to(SOURCE).parts[0] not in ("table", "training", "features", "families"):
            continue
        inside = {id(node) for call in calls for node in ast.walk(call)}
        for node in nodes:
            text = node.value if isinstance(node, ast.Constant) else None
            if isinstance(text, str) and QUERY.search(text):
                checked += 1
                # A phrase that is kept apart from its remedy has no full stop.
                assert id(node) in inside or not text.endswith("."), (path, text)
    assert checked > 5


def test_warnings_that_were_stored_without_remedies_show():
    documents = (Path(__file__).parents[1] / "releases/0.1.0/documents").glob("*.json")
    stored = [each for path in documents for each in json.loads(path.read_text())["warnings"]]
    cause = "Column 'zip' holds codes, such as '01', so it is a category."
    old = {"code": "codes", "detail": f"{cause} ?types=zip:number reads it as numbers."}
    assert advice(old) == cause
    assert all(advice(each) and not API_TERMS.search(advice(each)) for each in stored)
    assert advice("Set l2 above 0.") == "Set “Ridge penalty (l2)” above 0."


def test_the_labels_are_those_of_the_upload_form():
    form = (SOURCE / "pages/templates/pages/reading.html").read_text()
    for field in fields(ReadOptions):
        assert f'"{label(field.name)}"' in form


def test_no_page_prints_an_errors_words_as_the_api_has_them():
    templates = list((SOURCE / "pages/templates").rglob("*.html"))
    bare = re.compile(r"\b(?:(?:error|notice|warning)\.detail|diagnosis\.advice) *}}")
    assert templates
    assert not [path.name for path in templates if bare.search(path.read_text())]


def test_a_route_is_left_out_of_a_page():
    error = NotFoundError("not_found", "There is no dataset 'a. B'. GET /v1/datasets lists them.")
    assert advice(error) == "There is no dataset 'a. B'."
    assert reworded("GET /v1/models lists them.", []) == "`theta models` lists them."


@pytest.mark.parametrize("name", ["l2", "it's", "a,b:c", "x. Add ?na=1", "add ?header=true", "[1]"])
def test_a_users_words_stay_as_they_are(name):
    fixes = [retype(name, "number"), query("header", True), query("na", name)]
    cause = f"Column {name!r} is odd."
    notice = Notice(
        "odd", f"{cause} If not, {fixes[0]}; or {fixes[1]}; or {fixes[2]}.", [], [], fixes
    )
    assert (notice.cause, notice.remedy) == (cause, fixes[0])
    assert advice(notice).startswith(f"{cause} If not, set the type of {name!r} to “number”; or")
    typed = reworded(notice.detail, map(asdict, fixes))
    assert typed.startswith(cause)
    types, _, na = (shlex.split(part)[-1] for part in typed[len(cause) : -1].split("; "))
    assert (flags.mapping(types), flags.names(na)) == ([(name, "number")], [name])
