"""Asks before a `relay.toml` in the current folder gets to start a program."""

import os

from relay.cli import terminal
from relay.errors import RelayError
from relay.files import home_folder
from relay.loader.loading import load_manifests
from relay.names import fold
from relay.service.config import Config
from relay.store.mcp.trust import TrustedServers


async def ask_for_trust(config: Config, name: str | None = None, *, agreed: bool = False) -> None:
    """About the server of that `name`, or about each one."""
    trusted = TrustedServers(home_folder(os.environ))
    for source in config.plugins if config.found_here else ():
        try:
            loaded = load_manifests([source], config.limits, environ=os.environ)
        except RelayError:
            continue  # It is reported when the plugins are loaded.
        for one in loaded:
            server, is_meant = one.server, not name or fold(name) == fold(one.manifest.name)
            if not server or not server.needs_trust or server in trusted or not is_meant:
                continue
            what = "start this program" if server.command else "send your variables to this address"
            terminal.note(f"relay.toml names {one.source}, whose {one.manifest.name} would {what}:")
            terminal.note(f"  {server.written}", "yellow")
            if agreed or await terminal.agree("Allow this, now and later? [y/N] "):
                trusted.add(server)
