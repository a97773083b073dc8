"""Puts the commands together, and turns a `RelayError` into a message."""

import io
import os
import sys
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperGroup

from relay.cli import (
    admin,
    authoring,
    call,
    connect,
    evaluate,
    history,
    memory,
    registry,
    serve,
    terminal,
)
from relay.cli.chat import command as chat
from relay.cli.mcp import accept
from relay.cli.routines import commands as routines
from relay.errors import RelayError
from relay.extras import distribution

_HEADINGS = {
    "Use plugins": "chat serve routine mcp call prompt",
    "Write a plugin": "new import check test eval",
    "Get and share plugins": "search install upgrade list remove lock publish",
    "Set up a plugin": "configure connect accept",
    "Your data": "history permissions save memory",
    "Run a server for others": "user approvals rotate-key move-database",
}


class _WithHeadings(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in _HEADINGS.items():
            rows = [(f"{n:13}", self.commands[n].get_short_help_str(90)) for n in names.split()]
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_WithHeadings,
    help="Any chat model can use any HTTP API, through one JSON manifest.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (admin, authoring, call, chat, connect, evaluate, history, registry, serve, accept):
    app.add_typer(module.app)
app.add_typer(memory.app, name="memory")
app.add_typer(routines.app, name="routine")


def main() -> None:
    # The search model runs on numpy, which would otherwise take every core from the users' turns.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app()
    except RelayError as error:
        terminal.note(str(error), "red")
        sys.exit(1)


def _show_version(wanted: bool) -> None:
    if wanted:
        terminal.out(distribution()[1])
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass
