"""The commands that talk to a running service."""

import io
import json
import sys
from collections.abc import Callable
from functools import wraps
from tempfile import TemporaryFile
from typing import Any

import click

from theta import Client, text
from theta.shell import options as known
from theta.shell.options import flags, given
from theta.shell.output import DRIFTED, reporting, show

ALL: list[click.Command] = []


def command(function: Callable[..., None]) -> click.Command:
    @wraps(function)
    def run(url: str | None, **arguments: Any) -> None:
        with reporting(), Client(url, retries=3) as client:
            function(client, **arguments)

    made = click.command()(run)
    made.params += [
        click.Option(["--json", "as_json"], is_flag=True, help="Print JSON, for scripts."),
        click.Option(["--url"], help="The service. Default: THETA_URL, or this machine's."),
    ]
    ALL.append(made)
    return made


def source(table: str | None) -> Any:
    return sys.stdin.buffer if table == "-" else table


@command
@click.argument("tables", nargs=-1)
@click.option("--add", is_flag=True, help="With --like: use that model's datasets too.")
@click.option("--unset", multiple=True, metavar="OPTION", help="With --like: drop this option.")
@flags(known.JOB | known.READING)
def train(
    client: Client, tables: list[str], add: bool, unset: list[str], as_json: bool, **options: Any
) -> None:
    """Train a model on files or stored datasets."""
    if not options["like"] and (add or unset or not tables):
        raise click.UsageError("--add and --unset need --like." if tables else "Name a table.")
    earlier = client.model(options["like"])["datasets"] if add else []
    removed = dict.fromkeys(name.replace("-", "_") for name in unset)
    model = client.train([*earlier, *map(source, tables)], **removed | given(options)).describe()
    show(model, as_json, text.headline(model), text.table(*text.figures(model["metrics"])))


@command
@click.argument("model")
@click.argument("table")
@click.option("-o", "--output", help="A .csv, .parquet or .json file. Default: standard output.")
@flags(known.PREDICTION | known.READING)
def predict(
    client: Client, model: str, table: str, output: str | None, as_json: bool, **options: Any
) -> None:
    """Predict for each row of a table, as CSV."""
    options = given(options) | {"format": "json" if as_json else None}
    if output or not sys.stdout.isatty():
        client.model(model).predict(source(table), to=output or sys.stdout.buffer, **options)
        sys.stdout.flush()
        return
    with TemporaryFile() as file:
        client.model(model).predict(source(table), to=file, **options)
        file.seek(0)
        for line in io.TextIOWrapper(file, "utf-8"):
            click.echo(text.printable(line.removesuffix("\n")))


@command
@click.argument("name", required=False)
def models(client: Client, name: str | None, as_json: bool) -> None:
    """List the models, or one name's versions."""
    found, rows = client.models(name), []
    names = {model["name"] for model in found} - {None}
    aliases = [alias for each in names for alias in client.aliases(each)]
    for model in found:
        model["aliases"] = [each["alias"] for each in aliases if each["model"] == model["id"]]
        facts = model["task"], model["target"], model["rows"], model["created_at"][:10]
        rows.append([text.label(model), ", ".join(model["aliases"]), *facts])
    show(found, as_json, text.table(["model", "aliases", "task", "target", "rows", "made"], rows))


@command
@click.argument("model")
@flags(known.LEVEL | {"term": (str, "Only terms that begin so."), "label": (str, "One class.")})
def summary(client: Client, model: str, as_json: bool, **options: Any) -> None:
    """Show a model's coefficients, errors and p-values."""
    if as_json:
        show(client.model(model).summary(**options), as_json)
    else:
        click.echo(client.model(model).summary_text(**options))


@command
@click.argument("model")
@click.argument("table")
@flags({"by": (str, "Measure this column's segments too.")} | known.THRESHOLD | known.WEIGHTS)
@flags(known.READING)
def score(client: Client, model: str, table: str, as_json: bool, **options: Any) -> None:
    """Measure a model on rows whose outcome is known."""
    report = client.model(model).score(source(table), **given(options))
    parts = {"all": report["metrics"]}
    for part in report.get("segments", ()):
        name = "others" if part.get("other") else json.dumps(part["value"], ensure_ascii=False)
        parts[name] = {key: part.get(key) for key in report["metrics"]}
    show(report, as_json, text.table(*text.figures(parts)))


@command
@click.argument("model")
@click.argument("against")
@click.argument("table")
@flags(known.LEVEL | known.WEIGHTS | known.READING)
def compare(
    client: Client, model: str, against: str, table: str, as_json: bool, **options: Any
) -> None:
    """Tell which of two models is better on the same rows."""
    report = client.model(model).compare(against, source(table), **given(options))
    better = {report["model"]: model, report["against"]: against}.get(report["better"])
    verdict = f"{better} is better" if better else "Neither is clearly better"
    gap, low, high = (text.spelled(report[key]) for key in ("difference", "ci_low", "ci_high"))
    losses = [[model, report["model_loss"]], [against, report["against_loss"]]]
    sentence = f"{verdict}: the difference is {gap} ({low} to {high}) on {report['rows']:,} rows."
    show(report, as_json, text.table(["model", report["loss"]], losses), text.printable(sentence))


@command
@click.argument("model")
@click.argument("table", required=False)
@click.option("--fail", is_flag=True, help=f"Exit with {DRIFTED} if a column has drifted.")
@flags({"since": (str, "Only the live requests from this time on.")} | known.READING)
def drift(
    client: Client, model: str, table: str | None, fail: bool, as_json: bool, **options: Any
) -> None:
    """Hold a table, or the live requests, against the training rows."""
    report = client.model(model).drift(source(table), **given(options))
    header = ["column", "drifted", "effect", "detail"]
    rows = [[column[key] for key in header] for column in report["columns"]]
    verdict = f"{'Drift' if report['drifted'] else 'No drift'} in {report['rows']:,} rows."
    show(report, as_json, verdict, text.table(header, rows))
    if fail and report["drifted"]:
        raise click.exceptions.Exit(DRIFTED)


@command
@click.argument("model")
@click.argument("alias", default="live")
@click.option("--threshold", type=float, help="The alias's own threshold.")
@click.option("--own-threshold", is_flag=True, help="Go back to the version's own.")
@click.option("--undo", is_flag=True, help="Take back the alias's last move.")
def promote(
    client: Client,
    model: str,
    alias: str,
    threshold: float | None,
    own_threshold: bool,
    undo: bool,
    as_json: bool,
) -> None:
    """Point an alias (default: live) at a model."""
    if (threshold is not None) + own_threshold + undo > 1:
        raise click.UsageError("Give only one of --threshold, --own-threshold and --undo.")
    if undo and "@" in model:
        raise click.UsageError("--undo takes a name and an alias: theta promote churn live --undo")
    if undo:
        moved = client.alias(model, alias).undo()
    else:
        is_set = own_threshold or threshold is not None
        moved = client.model(model).promote(alias, threshold if is_set else ...)
    cut = "" if moved["threshold"] is None else f", with threshold {moved['threshold']}"
    show(moved, as_json, f"{moved['name']}@{moved['alias']} is version {moved['version']}{cut}.")
