"""A manifest that is not saved yet, and what saving it would cost."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from relay.manifest.assistant import AssistantManifest
from relay.manifest.members import member
from relay.manifest.model import Manifest
from relay.service.plugins.plugin_set import PluginSet, UserPlugin


@dataclass(frozen=True)
class Draft:
    manifest: Manifest
    """Under the name that it would have here."""
    replaces: UserPlugin | None
    replaced_text: str
    is_rename: bool

    @property
    def digest(self) -> str:
        """Of what it replaces, so that nothing is overwritten that a review did not show."""
        name = self.replaces.name if self.replaces else ""
        return hashlib.sha256(f"{name} {self.replaced_text}".encode()).hexdigest()


def obstacle(draft: Draft, plugins: PluginSet) -> str | None:
    """Why the draft cannot be saved."""
    name, before = draft.manifest.name, draft.replaces
    taken = plugins.find(name)
    if taken and draft.is_rename:
        is_free = taken is before
    else:
        is_free = not taken or (taken.kind != "configured" and taken.name == name)
    if taken and not is_free:
        return f"`{taken.name}` is already there; give this plugin another name."
    if before and draft.is_rename and (users := _stranded(draft, plugins)):
        return f"The assistant {users[0].name} needs {before.name} under that name."
    return None


def losses(draft: Draft, text: str, after: UserPlugin, plugins: PluginSet) -> Iterator[str]:
    before = draft.replaces
    if not before or before.kind == "configured" or text == draft.replaced_text:
        return
    if draft.is_rename:
        yield "Its standing permissions are withdrawn."
    if draft.is_rename and before.is_connected:
        yield "You must connect it again."
    if before.pin:
        yield f"It becomes your own copy of {before.pin.coordinates}, and gets no more upgrades."
    if before.kind == "bundled" and not draft.manifest.service:
        yield "It becomes your own copy, and is no longer updated with Relay."
    has_lost_sign_in = before.is_connected and not after.is_connected
    if before.secrets.keys() - after.secrets.keys() or has_lost_sign_in:
        yield f"Its credentials for {before.site} do not carry over; you must enter them again."
    if names := sorted(before.settings.keys() - after.settings.keys()):
        yield f"These settings do not carry over: {', '.join(names)}."
    for assistant in _stranded(draft, plugins):
        yield f"The assistant {assistant.name} would no longer find {before.name}."


def _stranded(draft: Draft, plugins: PluginSet) -> list[AssistantManifest]:
    """The assistants that would no longer find the plugin."""
    if not draft.replaces:
        return []
    after = [draft.manifest if one is draft.replaces else one.manifest for one in plugins]
    return [
        assistant
        for assistant in plugins.needing(draft.replaces.name)
        if any(member(r, plugins.manifests) and not member(r, after) for r in assistant.plugins)
    ]
