"""Gives a manifest its settings and secrets, from a program or from the environment."""

from collections.abc import Mapping

from relay.errors import RelayError
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin, value_name, variable
from relay.names import suggestion

ByPlugin = Mapping[str, Mapping[str, str]]


def configured(
    manifest: Manifest, environ: Mapping[str, str], settings: ByPlugin, secrets: ByPlugin
) -> Plugin:
    """What the program passed wins over the environment."""

    def values(kind: str, names: list[str], passed: ByPlugin) -> dict[str, str]:
        given = passed.get(manifest.name, {})
        for name in given.keys() - names:
            raise RelayError(f"{manifest.name} has no {kind} `{name}`; {suggestion(name, names)}")
        found = {n: given.get(n, environ.get(variable(manifest.name, n), "")) for n in names}
        # A value read from a file often ends in a line break.
        return {name: value.strip("\r\n") for name, value in found.items() if value.strip()}

    secret_names = list(manifest.auth.secret_names) if manifest.auth else []
    own_secrets = values("secret", secret_names, secrets)
    for name, secret in own_secrets.items():
        if not secret.isprintable():
            where = value_name(manifest.name, name)
            raise RelayError(f"Remove the line break or control character from {where}.")
    setting_names = [setting.name for setting in manifest.settings]
    return Plugin(manifest, values("setting", setting_names, settings), own_secrets)


def with_stand_ins(manifest: Manifest) -> Plugin:
    """With made-up settings and secrets, for a run that sends nothing."""
    urls = [*manifest.addresses, manifest.sign_in_url or ""]
    settings = {
        setting.name: "https://api.example"
        if any(url.startswith(f"{{{setting.name}}}") for url in urls)
        else "1"
        for setting in manifest.settings
        if setting.default is None
    }
    secrets = (
        {name: f"stand-in-{name}" for name in manifest.auth.secret_names} if manifest.auth else {}
    )
    return Plugin(manifest, settings, secrets)
