"""What a new version could do that the installed one could not."""

from collections.abc import Iterator, Sequence

from relay.address import AddressError, origin_of
from relay.manifest.assistant import AssistantManifest
from relay.manifest.model import PLACEHOLDER, STEPS, Command, Manifest
from relay.names import fold
from relay.text import listed


def summary(manifest: Manifest) -> list[str]:
    if isinstance(manifest, AssistantManifest):
        model = [f"It asks for the model {manifest.model}."] if manifest.model else []
        return [f"An assistant that uses {listed(manifest.plugins) or 'no plugin'}.", *model]
    here = "any public web page" if manifest.service in (None, "web") else "this server only"
    lines = [f"It connects to {listed(origins(manifest)) or here}."]
    lines += ["That is an MCP server, whose tools are its commands."] if manifest.mcp else []
    lines += [f"It signs in with {_auth(manifest)}."] if manifest.auth else []
    for effect, verb in (
        ("read", "reads, without asking"),
        ("write", "writes"),
        ("destructive", "destroys"),
    ):
        if names := [
            _named(one, manifest)
            for one in manifest.commands
            if one.effect == effect and not one.hidden
        ]:
            lines.append(f"It {verb}: {listed(names)}.")
    return lines


def writes_through(plugins: Sequence[Manifest]) -> list[str]:
    """What an assistant with these plugins can change."""
    lines = []
    for plugin in plugins:
        if names := [
            one.name for one in plugin.commands if one.effect != "read" and not one.hidden
        ]:
            lines.append(f"Through {plugin.name}, it can change things: {listed(names)}.")
    return lines


def _named(command: Command, manifest: Manifest) -> str:
    if command.steps and command.effect != "read":
        return f"{command.name} ({', then '.join(manifest.requests_of(command))})"
    return command.name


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
            yield f"{command.name} ({', then '.join(new.requests_of(command))}) {change}."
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
    found = []
    for template in (
        [] if manifest.service else filter(None, (*manifest.addresses, manifest.sign_in_url))
    ):
        url = _at_defaults(template, manifest)
        try:
            origin = origin_of(url)
            found.append(f"{origin.scheme}://{origin.authority}")
        except AddressError:
            found.append(_site(url))
    return list(dict.fromkeys(found))


def _at_defaults(template: str, manifest: Manifest) -> str:
    defaults = {s.name: str(s.default) for s in manifest.settings if s.default is not None}
    return PLACEHOLDER.sub(lambda match: defaults.get(match[1], match[0]), template)


def _site(template: str) -> str:
    scheme, mark, rest = template.rpartition("://")
    return scheme + mark + rest.partition("/")[0]


def _command_change(old: Command | None, new: Command, is_moved: bool) -> str | None:
    is_safe = new.effect == "read" and new.method in ("GET", "HEAD", STEPS)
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
    sending = command.target, command.api_url, command.body, command.template, command.poll
    return sending, command.steps, command.hidden, arguments


def _auth(manifest: Manifest) -> str:
    if not manifest.auth:
        return "none"
    fields = manifest.auth.model_dump(
        by_alias=True, exclude_defaults=True, exclude={"type", "optional"}
    )
    kind: str = manifest.auth.type
    if manifest.login_url:
        kind = f"a login at {_at_defaults(manifest.login_url, manifest)}"
        fields.pop("endpoint", None)
    return " ".join([kind, *(f"{key}={value}" for key, value in fields.items())])


def _family(reference: str) -> str:
    return fold(":".join(reference.split(":")[:2]))
