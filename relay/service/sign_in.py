"""Signs a user in to a plugin: OAuth2's authorization code, with PKCE."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from relay import extras
from relay.errors import RelayError
from relay.manifest.plugin import Plugin, how_to_set_client
from relay.names import OWNER
from relay.net import oauth
from relay.net.exchange import Deadline
from relay.service.workspace import Workspace
from relay.store.vault import Unreadable
from relay.text import clipped

if TYPE_CHECKING:
    from relay.backends.mcp.guarded_http import GuardedHttp

CALLBACK = "oauth/callback"


async def begin(workspace: Workspace, name: str, page: str) -> tuple[str, dict[str, str]]:
    """The address to open, and what `finish` needs to be given again."""
    plugin = await _plugin(workspace, name)
    flow = {
        "plugin": plugin.manifest.name,
        "custody": plugin.custody or "",
        # One for each plugin, so that one's server cannot have another's code sent to it.
        "redirect_uri": f"{page.rstrip('/')}/{CALLBACK}/{plugin.manifest.name}",
    }
    if plugin.manifest.discovers_sign_in:
        return await _begin_discovered(workspace, plugin, flow)
    flow |= {"state": secrets.token_urlsafe(), "verifier": secrets.token_urlsafe(48)}
    url = oauth.authorization_url(plugin, flow["redirect_uri"], flow["state"], flow["verifier"])
    return url, flow


async def finish(workspace: Workspace, flow: Mapping[str, str], query: Mapping[str, str]) -> None:
    plugin, code = await _plugin(workspace, flow["plugin"]), code_in(query, flow)
    if plugin.custody != flow["custody"] or plugin.manifest.discovers_sign_in != ("begun" in flow):
        raise RelayError("The plugin's address has changed since the sign-in began; start again.")
    if plugin.manifest.discovers_sign_in:
        await _finish_discovered(workspace, plugin, flow, query)
    else:
        await workspace.relay_of(plugin).engine.client.redeem(
            plugin,
            Deadline.after(workspace.config.limits.timeout),
            code=code,
            code_verifier=flow["verifier"],
            redirect_uri=flow["redirect_uri"],
        )
    workspace.listed.servers.close(plugin, workspace.user)
    if plugin.server and not plugin.manifest.commands and workspace.user == OWNER:
        await workspace.listed.accept_first(plugin, plugin.server)


async def disconnect(workspace: Workspace, name: str) -> None:
    plugin = replace((await workspace.plugins.current()).get(name), holder=workspace.user)
    # Under the lock, or a renewal that is under way would bring the grant back.
    async with workspace.grants.locked(plugin, workspace.config.limits.timeout):
        await workspace.grants.forget(plugin)
    workspace.listed.servers.close(plugin, workspace.user)


def code_in(query: Mapping[str, str], flow: Mapping[str, str]) -> str:
    if query.get("state") != flow["state"]:
        raise RelayError("This answer belongs to another sign-in; start again.")
    if not query.get("code"):
        raise RelayError(f"The sign-in was refused ({clipped(query.get('error', 'no code'))}).")
    return query["code"]


async def _begin_discovered(
    workspace: Workspace, plugin: Plugin, flow: dict[str, str]
) -> tuple[str, dict[str, str]]:
    http = _http(workspace, plugin)
    from relay.backends.mcp.sign_in import authorization

    url, state, begun = await authorization.begin(http, flow["redirect_uri"])
    # A flow is stored as it is, and this one holds the secret of a newly registered client.
    sealed = workspace.grants.vault.seal({"begun": begun}, workspace.user, state)
    return url, flow | {"state": state, "begun": sealed.decode()}


async def _finish_discovered(
    workspace: Workspace, plugin: Plugin, flow: Mapping[str, str], query: Mapping[str, str]
) -> None:
    http, grants = _http(workspace, plugin), workspace.grants
    from relay.backends.mcp.sign_in import authorization

    sealed = grants.vault.unseal(flow["begun"].encode(), workspace.user, flow["state"])
    if isinstance(sealed, Unreadable):
        raise RelayError("The key for secrets has changed since the sign-in began; start again.")
    grant = await authorization.finish(http, sealed["begun"], query)
    # Under the lock, or a renewal that is under way would bring the old grant back.
    async with grants.locked(plugin, workspace.config.limits.timeout):
        await grants.put(plugin, grant)


def _http(workspace: Workspace, plugin: Plugin) -> "GuardedHttp":
    for extra in ("mcp", "oauth"):
        extras.require(extra, "A sign-in to an MCP server")
    # Imported late, here and above: the SDK is slow to load.
    from relay.backends.mcp.guarded_http import GuardedHttp

    return GuardedHttp(plugin, workspace.user, workspace.network)


async def _plugin(workspace: Workspace, name: str) -> Plugin:
    plugin = (await workspace.plugins.current()).get(name)
    name = plugin.manifest.name
    if plugin.server and workspace.listed.needs_yes(plugin.server):
        raise RelayError(plugin.outage)
    if plugin.server and not plugin.manifest.signs_in:
        raise RelayError(f"{name} has no sign-in; that needs a `url` and no Authorization header.")
    if not plugin.manifest.signs_in:
        needed = '"type": "oauth2"' if plugin.manifest.mcp else "an `authorizationURL`"
        raise RelayError(f"{name} has no sign-in; it needs `auth` with {needed}.")
    if problem := (plugin.server and plugin.server.problem) or plugin.unconfigured():
        raise RelayError(problem)
    if not plugin.has_client:
        raise RelayError(
            plugin.lost_secret
            or f"{name} has no OAuth2 client. Register one with the service, then "
            f"{how_to_set_client(name)}."
        )
    return replace(plugin, holder=workspace.user)
