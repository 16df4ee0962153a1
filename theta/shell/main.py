"""The entry point. The server is imported only for its own commands."""

from functools import cache
from importlib.metadata import distribution

import click

from theta.shell import commands

PACKAGE = "theta-service"


@cache
def server() -> click.Group:
    [entry] = distribution(PACKAGE).entry_points.select(group="theta.commands")
    group: click.Group = entry.load()
    return group


class AllCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *server().commands})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or server().get_command(ctx, cmd_name)


@click.group(cls=AllCommands, commands=commands.ALL)
@click.version_option(package_name=PACKAGE)
@click.pass_context
def main(context: click.Context) -> None:
    """From a table to a trained, explained, served model in two calls.

    Settings come from THETA_* environment variables.
    """
    is_own = any(command.name == context.invoked_subcommand for command in commands.ALL)
    if not is_own and (prepare := server().callback):
        context.invoke(prepare)
