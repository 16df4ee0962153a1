"""All that the commands print. Standard output has only results."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

from theta.errors import ThetaError, ThetaWarning
from theta.shell.advice import advice
from theta.text import printable

DRIFTED, INTERRUPTED = 3, 130


@contextmanager
def reporting() -> Iterator[None]:
    """The one place where errors and warnings become words."""
    with warnings.catch_warnings(action="always", category=ThetaWarning):
        warnings.showwarning = _show_warning
        try:
            yield
        except BrokenPipeError:
            raise  # As after `| head`, which click ends quietly.
        except (ThetaError, OSError) as error:
            raise click.ClickException(_words(error)) from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            raise click.exceptions.Exit(INTERRUPTED) from None


def _show_warning(message: object, *_: object, **__: object) -> None:
    click.echo(f"Warning: {_words(message)}", err=True)


def _words(message: object) -> str:
    if isinstance(message, ThetaError | ThetaWarning):
        return advice(message)
    return printable(str(message))


def show(document: object, as_json: bool, *paragraphs: str) -> None:
    click.echo(json.dumps(document, indent=2) if as_json else "\n\n".join(paragraphs))
