"""The web chat and its HTTP API. Needs the `server` extra."""

from relay import extras

extras.require("server", "The web chat")

from relay.web.app import create_app  # noqa: E402

__all__ = ["create_app"]
