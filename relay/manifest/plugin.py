"""A manifest together with what its operator supplied for it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from relay.address import AddressError, AllowedHosts, Origin, Reach, origin_of, reach_of
from relay.assets import Provenance
from relay.manifest.model import CLIENT_NAMES, PLACEHOLDER, Auth, Command, Manifest
from relay.manifest.server import STDIO, ServerEntry
from relay.names import OWNER
from relay.text import CONTROL
from relay.wording import worded


class UnconfiguredError(Exception):
    """A setting or secret is missing or unusable. The message names its variable."""


@dataclass(frozen=True, eq=False)
class Plugin:
    manifest: Manifest
    settings: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    own: bool = True
    """The operator wrote or shipped the manifest. A pasted one is a stranger's."""
    vouches: bool = True
    """False if an address in it came from an ordinary user. It then reaches only public ones."""
    holder: str = OWNER
    """Whose OAuth2 grant it uses."""
    lost_secret: str | None = None
    """Set if it needs a stored secret that cannot be decrypted: the cause and the fix."""
    lost_grant: str | None = None
    """The same for its holder's OAuth2 grant."""
    server: ServerEntry | None = None
    """Set if it comes from the operator's list of MCP servers."""
    outage: str | None = None
    """Why that server could not tell its tools."""
    certificate: str | None = field(default=None, repr=False)
    """What the operator trusts for this plugin's connections, as PEM."""
    private_hosts: frozenset[str] = frozenset()
    """The private addresses that the owner allowed in the web chat, each as HOST:PORT."""

    @property
    def name(self) -> str:
        return self.manifest.name

    def address(self, template: str) -> str:
        return self._filled(template, url=True)

    def base_url(self, command: Command) -> str:
        return self._base(command.api_url or self.manifest.api_url)[0]

    def origin(self, command: Command) -> Origin:
        return self.origin_at(command.api_url or self.manifest.api_url)

    def origin_at(self, template: str) -> Origin:
        return self._base(template)[1]

    @cached_property
    def home(self) -> Origin:
        """The only origin that is given the secret."""
        return self._base(self.manifest.api_url)[1]

    @cached_property
    def source(self) -> Provenance:
        return Provenance(self.manifest.name, self.site or "", self.manifest.private)

    @cached_property
    def site(self) -> str | None:
        """`home` as text, or None while a setting that it needs is missing."""
        return None if self.unconfigured() else f"{self.home.scheme}://{self.home.authority}"

    @cached_property
    def custody(self) -> str | None:
        """Every origin that is given a secret. Stored secrets are bound to this."""
        token_url = self.manifest.token_url
        if not self.site or not token_url or (issuer := self.origin_at(token_url)) == self.home:
            return self.site
        return f"{self.site} {issuer.scheme}://{issuer.authority}"

    @property
    def has_client(self) -> bool:
        """An OAuth2 client was supplied, or can be registered during the sign-in."""
        return "client_id" in self.secrets or self.manifest.discovers_sign_in

    @cached_property
    def uses_oauth(self) -> bool:
        """A token that was supplied as it is needs no grant."""
        return self.has_client and "token" not in self.secrets

    def unconfigured(self) -> str | None:
        """What keeps it from having an address."""
        try:
            for template in filter(None, (*self.manifest.addresses, self.manifest.sign_in_url)):
                self._base(template)
        except UnconfiguredError as error:
            return str(error)
        return None

    @cached_property
    def headers(self) -> dict[str, str]:
        return {name: self._filled(value) for name, value in self.manifest.headers.items()}

    def reach(self, origin: Origin, allowed: AllowedHosts) -> Reach:
        """How far a request to this origin may go."""
        if self.vouches and origin in allowed:
            return Reach.LINK_LOCAL
        return Reach.PRIVATE if self.vouched_for(origin) else Reach.PUBLIC

    def vouched_for(self, origin: Origin) -> bool:
        """Whether the operator wrote this origin down, so that it may be a private one."""
        # The web plugin goes wherever a model sends it.
        is_allowed = origin.authority in self.private_hosts and not self.manifest.service
        return self.vouches and (is_allowed or origin in self._vouched)

    @property
    def how_to_set_secrets(self) -> str:
        names = self.manifest.auth.secret_names if self.manifest.auth else ()
        secrets = " ".join(f"--secret {name}" for name in names if name not in CLIENT_NAMES)
        return self._ways(variables(self.manifest), secrets)

    def missing_secret(self) -> str | None:
        auth = self.manifest.auth
        if self.lost_secret or not auth:
            return self.lost_secret
        given = {name for name, value in self.secrets.items() if value and name != "client_secret"}
        given |= {"client_id"} if self.has_client else set()
        if not given:
            return f"{self.name} has no credentials; the user must {self.how_to_set_secrets}."
        needed = [key.secret for key in auth.also if not key.optional]
        if auth.type == "login":
            needed += auth.main_secrets
        elif given.isdisjoint(auth.main_secrets):
            needed.append(auth.main_secrets[0])
        for name in needed:
            if name not in given:
                ways = self._ways(variable(self.name, name), f"--secret {name}")
                return f"{self.name} lacks its secret `{name}`; the user must {ways}."
        return None

    def required_secret(self, command: Command) -> str | None:
        """The same message, if the command cannot be sent without the secret."""
        auth = self.manifest.auth
        # Whoever gave an optional secret, or a part of one, does not expect an anonymous request.
        was_given = self.lost_secret or self.secrets.keys() - set(CLIENT_NAMES)
        needed = auth and (was_given or not auth.optional)
        return self.missing_secret() if needed and self.origin(command) == self.home else None

    def needed_secret(self) -> str | None:
        """The same for the plugin as a whole. An MCP server may have no commands yet."""
        return self.required_secret(next(iter(self.manifest.commands), Command()))

    def session_auth(self, command: Command) -> Auth | None:
        """Its `auth`, if the command is sent within a session."""
        auth = self.manifest.auth
        if not auth or not auth.has_session or self.origin(command) != self.home:
            return None
        return None if auth.type == "login" and not self.secrets else auth

    def _ways(self, variables: str, arguments: str) -> str:
        # No variable serves a stranger's manifest.
        first = (
            f"set {variables}"
            if self.own
            else f"run `relay configure {self.manifest.name} {arguments}`"
        )
        return worded(
            terminal=f"{first}, or use the web chat's Plugins page",
            page="fill that in on the web chat's Plugins page",
        )

    @cached_property
    def _vouched(self) -> set[Origin]:
        origins = {self.home} if self.server else set()
        for template in self.manifest.addresses:
            try:
                origin = self._base(template)[1]
            except UnconfiguredError:
                continue
            supplied = [self.settings.get(name, "") for name in PLACEHOLDER.findall(template)]
            named = any(origin.host in re.split(r"[^\w.-]", value.lower()) for value in supplied)
            literal = reach_of(origin.host) is Reach.PRIVATE
            # A stranger's manifest must not get to add a port to the operator's host.
            if (named or literal) if self.own else any(_is_at(value, origin) for value in supplied):
                origins.add(origin)
        return origins

    @cached_property
    def _bases(self) -> dict[str, tuple[str, Origin]]:
        return {}

    def _base(self, template: str) -> tuple[str, Origin]:
        if template == self.manifest.api_url and template.startswith(STDIO):
            return template, Origin("stdio", template.removeprefix(STDIO), 0)
        if template not in self._bases:
            service = self.manifest.service
            url = f"http://{service}.builtin" if service else self._filled(template, url=True)
            try:
                if re.search(r"[\s?#]", url):
                    raise AddressError("cannot hold a space, `?` or `#`")
                self._bases[template] = url.rstrip("/"), origin_of(url)
            except AddressError as error:
                names = [value_name(self.name, name) for name in PLACEHOLDER.findall(template)]
                raise UnconfiguredError(f"The address from {', '.join(names)} {error}.") from None
        return self._bases[template]

    def _filled(self, template: str, *, url: bool = False) -> str:
        declared = {setting.name: setting for setting in self.manifest.settings}

        def value(match: re.Match[str]) -> str:
            if not (setting := declared.get(match[1])):
                return match[0]
            text = self.settings.get(setting.name, setting.default)
            if text is None or CONTROL.search(str(text)):
                about = f" ({setting.description})" if setting.description else ""
                name = variable(self.manifest.name, setting.name)
                raise UnconfiguredError(
                    f"{self.manifest.name} needs its setting `{setting.name}`{about}, on one line; "
                    f"the user must {self._ways(name, f'{setting.name}=VALUE')}."
                )
            return str(text).rstrip("/") if url else str(text)

        return PLACEHOLDER.sub(value, template)


def _is_at(url: str, origin: Origin) -> bool:
    try:
        return origin_of(url) == origin
    except AddressError:
        return False


def variable(plugin: str, name: str) -> str:
    """The environment variable for a secret or setting. A plugin's name never holds `__`."""
    return re.sub(r"[-.]", "_", f"RELAY_{plugin}__{name}").upper()


def value_name(plugin: str, name: str) -> str:
    """A secret or setting, as the reader of a message knows it."""
    return worded(terminal=variable(plugin, name), page=f"the field `{name}`")


def how_to_set_client(plugin: str) -> str:
    client_id = variable(plugin, "client_id")
    return worded(
        terminal=f"set {client_id} and __CLIENT_SECRET, or use the Plugins page",
        page="enter its id and secret on the Plugins page",
    )


def variables(manifest: Manifest) -> str:
    """Those that supply its credentials, in words."""
    names = manifest.auth.secret_names if manifest.auth else ()
    own = " and ".join(variable(manifest.name, n) for n in names if n not in CLIENT_NAMES)
    client = " and ".join(variable(manifest.name, n) for n in names if n in CLIENT_NAMES)
    return f"{own} (or, for OAuth2, {client})" if client else own
