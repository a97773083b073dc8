"""Runs the app on uvicorn."""

import os
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from relay.config import Config
from relay.core.errors import RelayError
from relay.models.model import Progress
from relay.web.app import build_app, owner_key


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for open requests, and an event stream would never end by itself.
        app: FastAPI = self.config.app  # type: ignore[assignment]
        await app.state.tenants.close()
        await super().shutdown(sockets)


async def serve(config: Config, progress: Progress, announce: Callable[[str], None]) -> None:
    """`announce` is given the link once the port is open."""
    key = owner_key()
    app = build_app(config, key, progress=progress)
    # What is wrong with a manifest or the database is said now, not at the first request.
    await app.state.tenants.owner.relay()
    await app.state.tenants.owner.conversations.unfinished()
    is_v6 = ":" in config.host
    try:
        family = socket.AF_INET6 if is_v6 else socket.AF_INET
        listener = socket.create_server((config.host, config.port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        where = f"{config.host}:{config.port}"
        raise RelayError(
            f"Cannot listen on {where}: {reason}. Try another --port or --host."
        ) from None
    host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
        config.host, f"[{config.host}]" if is_v6 else config.host
    )
    link = f"http://{host}:{listener.getsockname()[1]}/"
    # A fragment is never sent to a server. A key that the operator chose is not printed at all.
    announce(link if os.environ.get("RELAY_API_KEY", "").strip() else f"{link}#key={key}")
    options = uvicorn.Config(
        app, log_level="warning", timeout_graceful_shutdown=5, server_header=False
    )
    await _Server(options).serve([listener])
