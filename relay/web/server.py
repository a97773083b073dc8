"""Runs the app on uvicorn."""

import asyncio
import gc
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from relay.errors import RelayError
from relay.models.model import Progress
from relay.service.config import Config
from relay.service.installation import Installation
from relay.telemetry import log
from relay.web import observability
from relay.web.app import build_app, owner_key
from relay.workers import processes


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Together: uvicorn waits for open requests, and an event stream ends only with its turns.
        app: FastAPI = self.config.app  # type: ignore[assignment]
        await asyncio.gather(app.state.installation.stop(), super().shutdown(sockets))
        await asyncio.to_thread(processes.close)
        # uvicorn now raises the signal again, which ends the process on the spot.
        await asyncio.to_thread(app.state.flush)


async def serve(config: Config, progress: Progress, announce: Callable[[str], None]) -> None:
    """`announce` is given the link once the port is open."""
    _allow_more_files()
    key = owner_key()
    observability.log_to_stderr(config.log_level)
    app = build_app(config, key, progress=progress)
    app.state.flush = observability.export()
    # What is wrong with a manifest or the database is said now, not at the first request.
    installation: Installation = app.state.installation
    await installation.owner.relay()
    database = installation.database
    if database.is_shared and not all(map(os.environ.get, ("RELAY_API_KEY", "RELAY_SECRETS_KEY"))):
        log.warning("Replicas need the same RELAY_API_KEY and RELAY_SECRETS_KEY, or one RELAY_HOME")
    await database.read(lambda _: None)
    installation.vault.check()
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
    link = f"{config.page_url(listener.getsockname()[1])}/"
    # A fragment is never sent to a server. A key that the operator chose is not printed at all.
    announce(link if os.environ.get("RELAY_API_KEY", "").strip() else f"{link}#key={key}")
    options = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=int(config.limits.timeout) + 5,
    )
    # Most of a request's objects are gone before a rarer search for garbage would meet them.
    gc.set_threshold(20_000)
    # What start-up made stays for good. Searching it for garbage would pause every stream.
    gc.freeze()
    processes.are_allowed = True
    # A turn asks for the interpreter hundreds of times, and a busy thread keeps it for this long.
    sys.setswitchinterval(0.0002)
    await _Server(options).serve([listener])


def _allow_more_files() -> None:
    """A streaming chat holds four, and the usual limit is 1,024, or 256 on macOS."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10_240)), hard))
