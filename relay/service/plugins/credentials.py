"""Which settings and secrets a plugin gets, and whose word its addresses rest on."""

from collections.abc import Mapping
from dataclasses import replace

from relay.calls.call import OWNER
from relay.manifest.model import CLIENT_NAMES, PLACEHOLDER, SECRET_NAMES, Manifest
from relay.manifest.plugin import Plugin
from relay.service.plugins.plugin_set import Offer, Rights, UserPlugin
from relay.store.plugins import StoredValues


def joined(offer: Offer, values: StoredValues, rights: Rights) -> UserPlugin:
    given, is_owner = offer.given, rights.user == OWNER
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
    connected = bool(values.granted) and values.granted == plugin.custody and not values.lapsed
    # With a setting of their own, a user could aim the owner's secret at something else.
    borrows = rights.may_borrow(manifest.name) and not (chosen or entered or values.granted)
    if not is_owner and not borrows:
        above = _for_signing_in(manifest, above)

    in_addresses = {name for url in manifest.addresses for name in PLACEHOLDER.findall(url)}
    plugin = replace(
        plugin,
        secrets=_first_of(above, entered),
        vouches=is_owner or (offer.kind == "configured" and not chosen & in_addresses),
        holder=OWNER if borrows and rights.shared is not None else rights.user,
    )
    fixed = above if is_owner else _for_signing_in(manifest, above)
    lost = "Its stored secret was encrypted with another key; enter it again."
    problem = offer.problem or (lost if values.unreadable else None)
    return UserPlugin(plugin, offer, frozenset({*given.settings, *fixed}), problem, connected)


def _for_signing_in(manifest: Manifest, secrets: Mapping[str, str]) -> dict[str, str]:
    """An OAuth2 client opens nothing until a user signs in, so it serves everyone."""
    signs_in = manifest.sign_in_url
    return {name: value for name, value in secrets.items() if signs_in and name in CLIENT_NAMES}


def _first_of(*sources: Mapping[str, str]) -> dict[str, str]:
    """A name and its password come from one source, and so do a client and its secret."""
    secrets: dict[str, str] = {}
    for group in (SECRET_NAMES, CLIENT_NAMES):
        found = ({name: one[name] for name in group if name in one} for one in sources)
        secrets |= next(filter(None, found), {})
    return secrets
