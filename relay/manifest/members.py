"""Which of the loaded plugins an assistant's file means, and a plugin under another name."""

import re
from collections.abc import Sequence

from relay.errors import NotFoundError, RelayError
from relay.manifest.assistant import AssistantManifest
from relay.manifest.coordinates import Coordinates
from relay.manifest.model import Manifest
from relay.names import fold, suggestion
from relay.wording import worded


def coordinates_of(manifest: Manifest) -> Coordinates | None:
    name = manifest.published_name or manifest.name
    return Coordinates(manifest.group, name, manifest.version) if manifest.group else None


def is_callable(manifest: Manifest) -> bool:
    return not isinstance(manifest, AssistantManifest) or manifest.as_plugin


def member(reference: str, manifests: Sequence[Manifest]) -> Manifest | None:
    if ":" not in reference:
        return next((one for one in manifests if fold(one.name) == fold(reference)), None)
    wanted = Coordinates.parse(reference)
    fitting = [(own, m) for m in manifests if (own := coordinates_of(m)) and wanted.accepts(own)]
    return max(fitting, key=lambda pair: pair[0].order)[1] if fitting else None


def assistant_named(name: str, manifests: Sequence[Manifest]) -> AssistantManifest:
    known = {fold(one.name): one for one in manifests if isinstance(one, AssistantManifest)}
    if fold(name) not in known:
        raise NotFoundError(f"There is no such assistant; {suggestion(name, list(known))}")
    return known[fold(name)]


def members(assistant: AssistantManifest, manifests: Sequence[Manifest]) -> list[str]:
    names = []
    for reference in assistant.plugins:
        if not (found := member(reference, manifests)):
            add = worded(terminal="add it, or load it with -p", page="add it on the Plugins page")
            how = "install it" if ":" in reference else add
            raise RelayError(f"The assistant {assistant.name} needs `{reference}`; {how}.")
        if not is_callable(found):
            raise RelayError(
                f'{assistant.name} can ask {found.name} once that has "asPlugin": true.'
            )
        names.append(found.name)
    return names


def reached(assistant: AssistantManifest, manifests: Sequence[Manifest]) -> list[Manifest]:
    """The plugins that it can call, itself or through other assistants."""
    found: dict[str, Manifest] = {}
    waiting = list(assistant.plugins)
    while waiting:
        one = member(waiting.pop(0), manifests)
        if one and one.name not in found:
            found[one.name] = one
            waiting += one.plugins if isinstance(one, AssistantManifest) else []
    return [one for one in found.values() if not isinstance(one, AssistantManifest)]


def aliased(manifest: Manifest, alias: str) -> Manifest:
    """Its examples and instructions follow, or they would teach calls to another plugin."""
    if alias == manifest.name:
        return manifest
    mention = re.compile(rf"!{manifest.name.replace('_', '-').replace('-', '[-_]')}(?![\w-])", re.I)
    commands = [
        command.model_copy(
            update={
                "examples": [
                    example.model_copy(update={"call": mention.sub(f"!{alias}", example.call, 1)})
                    for example in command.examples
                ]
            }
        )
        for command in manifest.commands
    ]
    instructions = mention.sub(f"!{alias}", manifest.instructions)
    update = {"name": alias, "instructions": instructions, "commands": commands}
    return manifest.model_copy(update=update).published_as(manifest.name)
