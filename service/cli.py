"""The `theta` command. Each part is imported by the commands that need it, so all start quickly."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import click

from service import logs
from service.actions import backups, keys, status
from service.actions.backend import Backend
from service.actions.scopes import SCOPES
from service.errors import ThetaError
from service.server import supervisor
from service.settings import Settings
from service.store import schema
from service.store.database import DatabaseDownError
from service.store.records import Scope
from service.store.resources import Paging


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except DatabaseDownError as error:
        raise click.ClickException(f"{error.for_operators}: {error.reason}") from None
    except (ThetaError, OSError) as error:
        raise click.ClickException(str(error)) from None


@contextmanager
def migrated() -> Iterator[Backend]:
    """A backend on an up-to-date database. No connection outlives the block, so a fork is safe."""
    settings = Settings.from_environment()
    logs.configure(settings.log_level)
    backend = Backend(settings)
    with closing(backend.database):
        schema.migrate(backend.database)
        yield backend


@click.group()
@click.version_option(package_name="theta-service")
@click.pass_context
def main(context: click.Context) -> None:
    """From a table to a trained, explained, served model in two calls.

    Settings come from THETA_* environment variables.
    """
    context.with_resource(one_line_errors())


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--no-worker", is_flag=True, help="Leave training to `theta worker` processes.")
def serve(host: str, port: int, no_worker: bool) -> None:
    """Migrate, then run the API and the training workers."""
    supervisor.check_port(host, port)
    with migrated() as backend:
        key_file = keys.ensure_admin_key(backend)
    on_ready = partial(greet, f"http://{supervisor.address(host, port)}", key_file)
    supervisor.supervise(backend.settings, host, port, not no_worker, on_ready)


def greet(url: str, key_file: Path | None) -> None:
    key = f"$(cat {shlex.quote(os.path.relpath(key_file))})" if key_file else "$THETA_API_KEY"
    click.echo(f"Theta is at {url}, and its reference at {url}/docs. Try:")
    click.echo(f'  curl -H "Authorization: Bearer {key}" {url}/v1/models')


@main.command()
def worker() -> None:
    """Run the training workers alone."""
    with migrated() as backend:
        settings = backend.settings
    supervisor.supervise_workers(settings)


@main.command()
def migrate() -> None:
    """Bring the database up to this release."""
    with migrated():
        click.echo("The database is up to date.")


@main.command()
def check() -> None:
    """Succeed if the database and the data directory work: a health check for a worker's host."""
    backend = Backend(Settings.from_environment())
    backend.database.check_writable()  # First, since it gives up on a server that hangs.
    schema.check_current(backend.database)
    status.check_ready(backend)


@main.command()
@click.argument("directory", type=click.Path(path_type=Path))
def backup(directory: Path) -> None:
    """Copy the database and the dataset files into a new directory. Theta may be running."""
    # No migration: a backup is what one wants to have before one.
    backend = Backend(Settings.from_environment())
    schema.check_current(backend.database)
    backups.back_up(backend, directory.absolute())
    click.echo(f"The backup is in {directory}.")


@main.command()
@click.argument("directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
def restore(directory: Path) -> None:
    """Load a backup into a database that has no datasets, jobs or models yet."""
    with migrated() as backend:
        backups.restore(backend, directory)
    click.echo("The backup is restored.")


@main.group(name="keys")
def key_commands() -> None:
    """Make, list and revoke API keys."""


@key_commands.command()
@click.option("--scope", type=click.Choice(SCOPES), required=True)
@click.option("--label", help="What the key is for.")
@click.option(
    "--model", "models", metavar="NAME", multiple=True, help="Reach only this name. Repeatable."
)
def create(scope: Scope, label: str | None, models: tuple[str, ...]) -> None:
    """Make a key and print it. It cannot be shown again."""
    with migrated() as backend:
        click.echo(keys.create(backend, scope, label, models or None)[1])


@key_commands.command(name="list")
def list_keys() -> None:
    """List the keys that work: id, scope, day made, label and any limit."""
    with migrated() as backend:
        for key in keys.page(backend, Paging(limit=2**30)).items:
            day = datetime.fromtimestamp(key.created_at, UTC).date()
            limit = f"models: {', '.join(key.models)}" if key.models else None
            click.echo(
                "  ".join(filter(None, (f"{key.id}  {key.scope:7}  {day}", key.label, limit)))
            )


@key_commands.command()
@click.argument("key_id", metavar="ID")
def revoke(key_id: str) -> None:
    """Revoke the key with this id, for every later request."""
    with migrated() as backend:
        keys.revoke(backend, key_id)
