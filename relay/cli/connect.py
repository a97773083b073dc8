"""Signs the owner in to a plugin from the terminal."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from typing import TYPE_CHECKING, Annotated
from urllib.parse import parse_qsl

import typer
from typer import Argument, Option

from relay.cli import terminal
from relay.cli.options import with_installation
from relay.errors import RelayError

if TYPE_CHECKING:
    from relay.service.installation import Installation

app = typer.Typer()

_PAGE = b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nYou can go back to the terminal."


@app.command()
@with_installation("plugins", "allow_hosts")
async def connect(
    installation: "Installation",
    name: Annotated[str, Argument(help="A plugin or MCP server that signs in with OAuth2.")],
    port: Annotated[int, Option("--port", min=1, max=65535, help="To come back to.")] = 8765,
    paste: Annotated[bool, Option("--paste", help="The browser is on another machine.")] = False,
    forget: Annotated[bool, Option("--forget", help="Sign out instead.")] = False,
) -> None:
    """Sign in to a plugin's service."""
    from relay.service import sign_in

    workspace = installation.owner
    if forget:
        await sign_in.disconnect(workspace, name)
        return
    url, flow = await sign_in.begin(workspace, name, f"http://127.0.0.1:{port}")
    if "client_id" in (await workspace.plugins.current()).get(name).secrets:
        back = flow["redirect_uri"]
        terminal.note(f"Open this link. The client must allow {back} to come back to.")
    else:
        terminal.note("Open this link.")
    if paste:
        terminal.out(url)
        terminal.note("The browser ends at a page that does not load. Paste its address.")
        target = ""
        with suppress(EOFError):
            target = await terminal.read_line(terminal.line_editor(), "> ")
    else:
        async with _awaiting(port, flow["state"]) as arrival:
            terminal.out(url)
            target = await arrival
    await sign_in.finish(workspace, flow, dict(parse_qsl(target.strip().partition("?")[2])))
    terminal.note(f"Connected to {name}.")
    if not (await workspace.plugins.current()).get(name).manifest.commands:
        terminal.note(f"Now review its tools: `relay accept {name}`, with the same options.")


@asynccontextmanager
async def _awaiting(port: int, state: str) -> AsyncIterator["asyncio.Future[str]"]:
    """Listens for the one request that brings `state` back."""
    arrival: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(EOFError, OSError, asyncio.LimitOverrunError):
            words = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split()
            if words[1:] and state in words[1] and not arrival.done():
                writer.write(_PAGE)
                arrival.set_result(words[1])

    try:
        server = await asyncio.start_server(answer, "127.0.0.1", port)
    except OSError:
        raise RelayError(f"Port {port} cannot be used; try another --port, or --paste.") from None
    with closing(server):
        yield arrival
