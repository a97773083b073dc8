"""Decides which settings and secrets a user's plugin gets, and which addresses it may reach."""

from collections.abc import Mapping
from dataclasses import replace

from relay.errors import RelayError
from relay.loader.settings import configured
from relay.manifest.model import CLIENT_NAMES, PLACEHOLDER, SECRET_NAMES, Manifest
from relay.manifest.plugin import Plugin
from relay.manifest.server import ServerEntry
from relay.names import OWNER
from relay.service.plugins.plugin_set import Rights, UserPlugin
from relay.store.plugins import StoredValues
from relay.store.vault import Unreadable
from relay.text import clipped
from relay.wording import worded

# The cause may quote the operator's paths and a program's output.
_OUTAGE = "The MCP server {} is not available; the server's owner can see why."


def with_values(base: UserPlugin, values: StoredValues, rights: Rights) -> UserPlugin:
    given, is_owner = base.given, rights.user == OWNER
    manifest = given.manifest
    plugin = Plugin(manifest, {**values.settings, **given.settings}, own=given.own)
    if not given.own and values.site not in (None, plugin.custody):
        # Settings do not follow a stranger's manifest that has moved.
        plugin = Plugin(manifest, given.settings, own=False)
    chosen = plugin.settings.keys() - given.settings.keys()

    # A secret stays with the origin that it was given for, wherever a setting now points.
    above = given.secrets if plugin.custody == given.custody else {}
    names = manifest.auth.secret_names if manifest.auth else ()
    entered = {
        n: v for n, v in values.secrets.items() if n in names and values.site == plugin.custody
    }
    unreadable = values.unreadable if names and values.site == plugin.custody else None
    has_grant = bool(values.granted) and values.granted == plugin.custody and not values.lapsed
    connected = has_grant and not values.unreadable_grant
    # With a setting of their own, a user could aim the owner's secret at something else.
    has_own = chosen or entered or unreadable or values.granted
    borrows = rights.may_borrow(manifest.name) and not has_own
    if not is_owner and not borrows:
        above = _for_signing_in(manifest, above)

    secrets = _first_of(manifest, above, entered)
    holder = OWNER if borrows and rights.shared is not None else rights.user

    lost_secret = lost_grant = None
    if borrows and plugin.custody == given.custody:
        lost_secret = given.lost_secret
    elif not secrets.keys() & set(SECRET_NAMES) and not (connected and "client_id" in secrets):
        cause = unreadable or (None if secrets else _lost_client(given, has_grant))
        command = worded(terminal=f" or with `relay configure {manifest.name}`", page="")
        advice = f"enter it again on the Plugins page{command}"
        if cause:
            lost_secret = cause.explained(f"The stored secret of {manifest.name}", advice)
    if holder != rights.user:
        lost_grant = given.lost_grant
    elif has_grant and values.unreadable_grant and manifest.signs_in:
        what = f"The stored sign-in to {manifest.name}"
        lost_grant = values.unreadable_grant.explained(what, "it needs a sign-in again")

    in_addresses = {name for url in manifest.addresses for name in PLACEHOLDER.findall(url)}
    fixed = above if is_owner else _for_signing_in(manifest, above)
    return replace(
        base,
        settings=plugin.settings,
        secrets=secrets,
        own=plugin.own,
        vouches=is_owner or (base.kind == "configured" and not chosen & in_addresses),
        holder=holder,
        private_hosts=rights.private_hosts if is_owner else given.private_hosts,
        # A user cannot take the operator's trust along to another address.
        certificate=given.certificate if is_owner or plugin.custody == given.custody else None,
        server=given.server and _lent(given.server, manifest.name, rights),
        outage=given.outage if is_owner or not given.outage else _OUTAGE.format(manifest.name),
        fixed=frozenset({*given.settings, *fixed}),
        is_connected=connected,
        lost_secret=lost_secret,
        lost_grant=lost_grant,
        unreadable=unreadable,
    )


def with_entered(
    plugin: UserPlugin,
    before: StoredValues,
    settings: Mapping[str, str],
    secrets: Mapping[str, str],
    rights: Rights,
) -> StoredValues:
    """The values after a user's change. Earlier secrets stay only if the address does."""
    for name, secret in secrets.items():
        if secret.isspace():
            raise RelayError(
                f"The secret `{clipped(name)}` holds only spaces; nothing was changed."
            )
    # This refuses unknown names and unusable secrets, and drops empty values.
    entered = configured(plugin.manifest, {}, {plugin.name: settings}, {plugin.name: secrets})
    kept = {key: value for key, value in before.settings.items() if key not in settings}
    new = StoredValues(kept | dict(entered.settings))
    moved = with_values(plugin, new, rights)
    if not (site := moved.custody) and (entered.secrets or entered.settings):
        raise RelayError(moved.unconfigured())
    carried = before.secrets if before.site == site else {}
    kept = {key: value for key, value in carried.items() if key not in secrets}
    return StoredValues(new.settings, kept | dict(entered.secrets), site)


def _lost_client(owners: Plugin, has_grant: bool) -> Unreadable | None:
    """Everyone signs in through the owner's OAuth2 client, which may be among what was lost."""
    auth = owners.manifest.auth
    if isinstance(owners, UserPlugin) and auth and auth.authorization_url:
        return owners.unreadable if has_grant or not auth.optional else None
    return None


def _for_signing_in(manifest: Manifest, secrets: Mapping[str, str]) -> dict[str, str]:
    """An OAuth2 client opens nothing until a user signs in, so it serves everyone."""
    signs_in = manifest.signs_in
    return {name: value for name, value in secrets.items() if signs_in and name in CLIENT_NAMES}


def _first_of(manifest: Manifest, *sources: Mapping[str, str]) -> dict[str, str]:
    """A name and its password come from one source, and so do a client and its secret."""
    secrets: dict[str, str] = {}
    keys = [(key.secret,) for key in manifest.auth.also] if manifest.auth else []
    for group in (SECRET_NAMES, CLIENT_NAMES, *keys):
        found = ({name: one[name] for name in group if name in one} for one in sources)
        secrets |= next(filter(None, found), {})
    return secrets


def _lent(server: ServerEntry, name: str, rights: Rights) -> ServerEntry:
    if rights.user == OWNER or not server.secrets or rights.may_borrow(name):
        return server
    advice = "The owner can list it in `shared_secrets`."
    return replace(server, problem=f"The MCP server {name} uses the owner's secrets. {advice}")
