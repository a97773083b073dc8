"""Services that run in this process and are spoken to in HTTP, without a socket."""

from pathlib import Path
from urllib.parse import quote

import httpx

from relay.core.calls import Caller


def bundled_service(name: str, home: Path) -> httpx.AsyncBaseTransport:
    # Imported on first use, so that `import relay` loads no web framework.
    from relay.plugins.tasks.app import create_app

    app = {"tasks": create_app}[name](home / "tasks.db")
    return httpx.ASGITransport(app, raise_app_exceptions=False)


def identity_headers(caller: Caller) -> dict[str, str]:
    """Only a service in this process is told who is calling."""
    zone = getattr(caller.now and caller.now.tzinfo, "key", None)
    return {"Relay-User": quote(caller.user)} | ({"Relay-Time-Zone": zone} if zone else {})
