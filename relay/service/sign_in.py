"""Signs a user in to a plugin: OAuth2's authorization code, with PKCE."""

import secrets
from collections.abc import Mapping
from dataclasses import replace

from relay.errors import RelayError
from relay.manifest.plugin import Plugin, variable
from relay.net import oauth
from relay.net.exchange import Deadline
from relay.service.workspace import Workspace
from relay.text import clipped

CALLBACK = "oauth/callback"


async def begin(workspace: Workspace, name: str, page: str) -> tuple[str, dict[str, str]]:
    """The address to open, and what `finish` needs to be given again."""
    plugin = await _plugin(workspace, name)
    flow = {
        "plugin": plugin.manifest.name,
        "custody": plugin.custody or "",
        "state": secrets.token_urlsafe(),
        "verifier": secrets.token_urlsafe(48),
        # One for each plugin, so that one's server cannot have another's code sent to it.
        "redirect_uri": f"{page.rstrip('/')}/{CALLBACK}/{plugin.manifest.name}",
    }
    url = oauth.authorization_url(plugin, flow["redirect_uri"], flow["state"], flow["verifier"])
    return url, flow


async def finish(workspace: Workspace, flow: Mapping[str, str], query: Mapping[str, str]) -> None:
    plugin, code = await _plugin(workspace, flow["plugin"]), code_in(query, flow)
    if plugin.custody != flow["custody"]:
        raise RelayError("The plugin's address has changed since the sign-in began; start again.")
    await workspace.relay_of(plugin).engine.client.redeem(
        plugin,
        Deadline.after(workspace.config.limits.timeout),
        code=code,
        code_verifier=flow["verifier"],
        redirect_uri=flow["redirect_uri"],
    )


async def disconnect(workspace: Workspace, name: str) -> None:
    plugin = replace((await workspace.plugins.current()).get(name), holder=workspace.user)
    # Under the lock, or a renewal that is under way would bring the grant back.
    async with workspace.grants.locked(plugin, workspace.config.limits.timeout):
        await workspace.grants.forget(plugin)


def code_in(query: Mapping[str, str], flow: Mapping[str, str]) -> str:
    if query.get("state") != flow["state"]:
        raise RelayError("This answer belongs to another sign-in; start again.")
    if not query.get("code"):
        raise RelayError(f"The sign-in was refused ({clipped(query.get('error', 'no code'))}).")
    return query["code"]


async def _plugin(workspace: Workspace, name: str) -> Plugin:
    plugin = (await workspace.plugins.current()).get(name)
    name = plugin.manifest.name
    if not plugin.manifest.sign_in_url:
        raise RelayError(f"{name} has no sign-in; it needs `auth` with an `authorizationURL`.")
    if problem := plugin.unconfigured():
        raise RelayError(problem)
    if "client_id" not in plugin.secrets:
        raise RelayError(
            plugin.lost_secret
            or f"{name} has no OAuth2 client. Register one with the service, then set "
            f"{variable(name, 'client_id')} and __CLIENT_SECRET, or use the Plugins page."
        )
    return replace(plugin, holder=workspace.user)
