"""The commands that serve other programs."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

import typer

from relay import extras
from relay.cli import options, terminal
from relay.cli.options import with_config, with_installation
from relay.service.config import Config

if TYPE_CHECKING:
    from relay.service.installation import Installation

app = typer.Typer()

_ADDRESS = ("host", "port", "server_names", "public_url")
_OPERATION = ("redis", "log_level", "allow_hosts", "database", "prompts", "client_confirms")


@app.command()
@with_config(*_ADDRESS, "plugins", *options.MODEL, *_OPERATION)
def serve(config: Config) -> None:
    """Start the web chat, the HTTP API, the OpenAI endpoint and MCP."""
    from relay.web import server

    with suppress(KeyboardInterrupt):
        asyncio.run(
            server.serve(config, terminal.ProgressLine(), lambda link: terminal.out(f"Open {link}"))
        )


@app.command()
@with_installation("plugins", "allow_hosts", "client_confirms", only_these=True)
async def mcp(installation: "Installation") -> None:
    """Serve the plugins over MCP, on standard input and output."""
    extras.require("server", "MCP", "mcp")
    from relay.protocols.mcp import serve_stdio

    await serve_stdio(installation.owner)
