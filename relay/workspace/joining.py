"""Which settings and secrets a plugin gets, and whose word its addresses rest on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from relay.core.calls import OWNER
from relay.core.manifest.model import CLIENT_NAMES, PLACEHOLDER, SECRET_NAMES, Manifest
from relay.core.names import fold
from relay.core.plugin import Plugin
from relay.store.plugins import Origin, Values

Kind = Literal["configured", "bundled", "added"]


@dataclass(frozen=True)
class Rights:
    user: str = OWNER
    plugins: frozenset[str] | None = None
    """Which of the server's they have. None is all."""
    own_plugins: bool = True
    shared: frozenset[str] | None = None
    """The plugins whose secrets the owner lends them. None is all that a host has passed."""

    def may_use(self, name: str) -> bool:
        return self.plugins is None or fold(name) in self.plugins

    def may_borrow(self, name: str) -> bool:
        return self.shared is None or fold(name) in self.shared


@dataclass(frozen=True)
class Offer:
    """A manifest, with what is given for it from above: by the operator, or by the owner."""

    given: Plugin
    kind: Kind
    path: Path | None = None
    problem: str | None = None
    origin: Origin | None = None


@dataclass(frozen=True)
class Shelved:
    plugin: Plugin
    offer: Offer
    fixed: frozenset[str] = field(default_factory=frozenset)
    """The settings and secrets that this user cannot change."""
    problem: str | None = None
    connected: bool = False

    @property
    def name(self) -> str:
        return self.plugin.manifest.name

    @property
    def kind(self) -> Kind:
        return self.offer.kind


def joined(offer: Offer, values: Values, rights: Rights) -> Shelved:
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
    return Shelved(plugin, offer, frozenset({*given.settings, *fixed}), problem, connected)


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
