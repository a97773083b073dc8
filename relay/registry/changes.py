"""What a new version could do that the installed one could not."""

from collections.abc import Iterator

from relay.address import AddressError, origin_of
from relay.manifest.assistant import AssistantManifest
from relay.manifest.model import PLACEHOLDER, Command, Manifest
from relay.names import fold
from relay.text import listed


def summary(manifest: Manifest) -> list[str]:
    if isinstance(manifest, AssistantManifest):
        model = [f"It asks for the model {manifest.model}."] if manifest.model else []
        return [f"An assistant that uses {listed(manifest.plugins) or 'no plugin'}.", *model]
    here = "any public web page" if manifest.service in (None, "web") else "this server only"
    lines = [f"It connects to {listed(origins(manifest)) or here}."]
    lines += [f"It signs in with {_auth(manifest)}."] if manifest.auth else []
    for effect, verb in (
        ("read", "reads, without asking"),
        ("write", "writes"),
        ("destructive", "destroys"),
    ):
        if names := [command.name for command in manifest.commands if command.effect == effect]:
            lines.append(f"It {verb}: {listed(names)}.")
    return lines


def widening(old: Manifest, new: Manifest) -> Iterator[str]:
    known = origins(old)
    yield from (
        f"It connects to {origin}, which is new." for origin in origins(new) if origin not in known
    )
    if _site(old.api_url) != _site(new.api_url):
        yield f"Its main address changes from {old.api_url} to {new.api_url}."
    if old.headers != new.headers:
        yield f"It sends other headers: {listed([f'{k}: {v}' for k, v in new.headers.items()])}."
    if new.assistant and not old.assistant:
        yield "It becomes an assistant, which is told which plugins a conversation has used."
    if _auth(old) != _auth(new):
        yield f"Its sign-in changes: from {_auth(old)}, to {_auth(new)}."
    if old.private and not new.private:
        yield "Its results no longer count as private."
    before = {fold(command.name): command for command in old.commands}
    for command in new.commands:
        is_moved = old.api_url != new.api_url
        if change := _command_change(before.get(fold(command.name)), command, is_moved):
            yield f"{command.name} ({command.method} {command.endpoint}) {change}."
    if isinstance(new, AssistantManifest):
        had = old if isinstance(old, AssistantManifest) else AssistantManifest()
        used = set(map(_family, had.plugins))
        yield from (
            f"It uses {one}, which is new." for one in new.plugins if _family(one) not in used
        )
        if new.model and new.model != had.model:
            yield f"It asks for the model {new.model}."


def origins(manifest: Manifest) -> list[str]:
    """With settings at their defaults. The first is the one that gets the secret."""
    defaults = {s.name: str(s.default) for s in manifest.settings if s.default is not None}
    found = []
    for template in (
        [] if manifest.service else filter(None, (*manifest.addresses, manifest.sign_in_url))
    ):
        url = PLACEHOLDER.sub(lambda match: defaults.get(match[1], match[0]), template)
        try:
            origin = origin_of(url)
            found.append(f"{origin.scheme}://{origin.authority}")
        except AddressError:
            found.append(_site(url))
    return list(dict.fromkeys(found))


def _site(template: str) -> str:
    scheme, mark, rest = template.rpartition("://")
    return scheme + mark + rest.partition("/")[0]


def _command_change(old: Command | None, new: Command, is_moved: bool) -> str | None:
    is_safe = new.effect == "read" and new.method in ("GET", "HEAD")
    if old and new.effect != old.effect:
        # A weaker claim matters as much: it would run with less asking.
        return f"was marked {old.effect}, and is now marked {new.effect}"
    if is_safe or (old and not is_moved and _request(old) == _request(new)):
        return None
    what = "sends another request than before" if old else "is new"
    how = "runs without asking" if new.effect == "read" else f"is marked {new.effect}"
    return f"{what}, and {how}"


def _request(command: Command) -> object:
    arguments = {
        (a.wire_name, command.place_of(a), repr((a.const, a.default, a.generate)))
        for a in command.args
    }
    body = command.body, command.template
    return command.method, command.api_url, command.endpoint, body, command.poll, arguments


def _auth(manifest: Manifest) -> str:
    if not manifest.auth:
        return "none"
    fields = manifest.auth.model_dump(
        by_alias=True, exclude_defaults=True, exclude={"type", "optional"}
    )
    return " ".join([manifest.auth.type, *(f"{key}={value}" for key, value in fields.items())])


def _family(reference: str) -> str:
    return fold(":".join(reference.split(":")[:2]))
