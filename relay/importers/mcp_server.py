"""Imports an MCP server's tools as a manifest."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from relay.address import AddressError, origin_of
from relay.backends.mcp.errors import ServerError
from relay.backends.mcp.servers import McpServers, Network
from relay.backends.mcp.tools import with_tools
from relay.errors import RelayError
from relay.importers.openapi.conversion import Imported
from relay.manifest.model import Auth, Manifest, plugin_name
from relay.manifest.plugin import Plugin, variable
from relay.names import OWNER
from relay.text import listed, one_line


async def import_server(
    url: str,
    network: Network,
    *,
    name: str | None,
    only: Sequence[str],
    environ: Mapping[str, str],
    is_trusted: bool,
) -> Imported:
    """With a `name`, that plugin's token is sent. Only a trusted address may be private."""
    head: dict[str, Any] = {"apiURL": url.rstrip("?#"), "mcp": "http"}
    if "?" in head["apiURL"] or "#" in head["apiURL"]:
        raise AddressError("cannot hold `?` or `#`")
    token = environ.get(variable(name, "token"), "").strip() if name else ""
    head |= {"auth": {"type": "bearer"}} if token else {}
    # An address that is given as a setting may be private. One in a stranger's manifest may not.
    probing = {"apiURL": "{url}", "settings": [{"name": "url"}]} if is_trusted else {}
    plugin = Plugin(
        Manifest.model_validate({"name": name or origin_of(url).host, **head, **probing}),
        {"url": head["apiURL"]},
        {"token": token} if token else {},
        own=is_trusted,
    )
    servers = McpServers()
    try:
        offer = await servers.offer(plugin, OWNER, network)
    except ServerError as error:
        if error.status != 401 or token or not await _offers_sign_in(plugin, network):
            raise
        return _without_tools({"name": name or plugin_name(plugin.name), **head}, only)
    finally:
        await servers.aclose()
    names = [one for one in offer.tools if not only or any(fnmatchcase(one, o) for o in only)]
    if not names:
        known = listed(list(offer.tools)) or "none"
        raise RelayError(f"No tool is left to import; the server has {known}.")
    document = {"name": name or plugin_name(offer.name.lower() or plugin.name), **head}
    document["mcp"] = offer.transport
    if offer.instructions:
        document["instructions"] = one_line(offer.instructions)
    return Imported(await asyncio.to_thread(with_tools, document, offer, names), [], [])


async def _offers_sign_in(plugin: Plugin, network: Network) -> bool:
    # Imported late: the SDK is slow to load.
    from relay.backends.mcp.guarded_http import GuardedHttp
    from relay.backends.mcp.sign_in.authorization import offers_sign_in

    manifest = plugin.manifest.model_copy(update={"auth": Auth(type="oauth2")})
    try:
        return await offers_sign_in(GuardedHttp(replace(plugin, manifest=manifest), OWNER, network))
    except ServerError as error:
        # The address has shown itself to be a server, so this is the error to report.
        raise RelayError(str(error)) from None


def _without_tools(head: dict[str, Any], only: Sequence[str]) -> Imported:
    name = head["name"]
    notes = [
        f"{name} lists its tools only after a sign-in. Sign in, then review them: on the Plugins "
        f"page, or with `relay connect {name} -p FILE` and `relay accept {name} -p FILE`."
    ]
    if only:
        notes.append("`--only` has nothing to choose from yet; give `relay accept` --tool NAME.")
    return Imported({**head, "auth": {"type": "oauth2"}, "commands": []}, [], notes)
