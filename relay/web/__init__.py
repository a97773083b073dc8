"""The web chat and its HTTP API. Needs the `server` extra."""

from importlib.util import find_spec

from relay.errors import RelayError

if not (find_spec("fastapi") and find_spec("uvicorn")):
    raise RelayError("The web chat needs the `server` extra: install bang-relay[server].")

from relay.web.app import create_app

__all__ = ["create_app"]
