"""Reads an assistant's file as a manifest, so that it loads and installs like any plugin."""

import re
from collections.abc import Iterator
from typing import Any

from relay.calls.call import Call
from relay.errors import RelayError
from relay.loader.structure import Structure
from relay.manifest.assistant import DEFAULT_NAME, AssistantManifest
from relay.manifest.coordinates import Coordinates
from relay.manifest.model import BUILTIN, RESERVED_NAMES
from relay.manifest.source import Finding
from relay.names import fold

_NAME = re.compile(r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")


def is_declaration(document: dict[str, Any]) -> bool:
    if str(document.get("$schema")).endswith("assistant.schema.json"):
        return True
    own, theirs = {"plugins", "asPlugin", "model"}, {"commands", "apiURL"}
    return bool(own & document.keys()) and not theirs & document.keys()


def examine_declaration(
    document: dict[str, Any], structure: Structure
) -> tuple[AssistantManifest, list[Finding]]:
    found = structure.findings(document)
    given = structure.mended(document) if found else document
    name, description = given.get("name", ""), given.get("description", "")
    declared = AssistantManifest.model_validate(
        {
            **{
                key: given[key]
                for key in ("group", "version", "model", "plugins", "limits")
                if key in given
            },
            "name": name,
            "description": description,
            "apiURL": f"{BUILTIN}relay-assistant",
            "assistant": True,
            "commands": [ask_command(name, "/ask", given.get("examples", []))],
            "brief": given.get("instructions", ""),
            "base_url": given.get("baseURL"),
            "key_variable": given.get("keyVariable"),
            "as_plugin": given.get("asPlugin", False),
        }
    )
    return declared, [*found, *_findings(declared)]


def ask_command(name: str, endpoint: str, examples: list[str]) -> dict[str, Any]:
    request = {"name": "request", "description": "all that it needs to know", "required": True}
    return {
        "name": "ask",
        "description": "Ask this assistant, which does not see the chat",
        "method": "POST",
        "endpoint": endpoint,
        # Asking changes nothing. Each write that comes of it is approved for itself.
        "effect": "read",
        "args": [{**request, "type": "string", "min": 1}],
        "examples": [{"ask": x, "call": str(Call(name, "ask", {"request": x}))} for x in examples],
    }


def _findings(declared: AssistantManifest) -> Iterator[Finding]:
    if fold(declared.name) in (*RESERVED_NAMES, DEFAULT_NAME):
        yield ("name",), f"`{declared.name}` is the relay's own; choose another name."
    if declared.base_url and not declared.model:
        yield ("baseURL",), "`baseURL` needs a `model`."
    if declared.key_variable and not declared.base_url:
        yield ("keyVariable",), "`keyVariable` needs a `baseURL`."
    for index, reference in enumerate(declared.plugins):
        try:
            _NAME.fullmatch(reference) or Coordinates.parse(reference)
        except RelayError as error:
            yield ("plugins", index), str(error)
