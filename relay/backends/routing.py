"""Which backend serves a manifest."""

from pkgutil import resolve_name

from relay.backends.backend import Backend
from relay.manifest.model import Command, Manifest

# By the manifest's `builtin:` address, or else by its kind. Each is imported on first use.
BACKENDS = {
    "http": "relay.backends.http.backend:HttpBackend",
    "remote assistant": "relay.backends.assistant.remote:RemoteAssistantBackend",
    "mcp": "relay.backends.mcp.backend:McpBackend",
    "app": "relay.backends.app:AppBackend",
    "steps": "relay.backends.batch.steps:StepsBackend",
    "commands each": "relay.backends.batch.each:EachBackend",
    "commands all": "relay.backends.batch.whole_list:WholeListBackend",
    "commands search": "relay.backends.commands:CommandsBackend",
    "builtin:assets": "relay.backends.assets:AssetsBackend",
    "builtin:relay-assistant": "relay.backends.assistant.local:LocalAssistantBackend",
    "builtin:web": "relay.backends.web_page:WebPageBackend",
}


def backend_name(manifest: Manifest, command: Command | None = None) -> str:
    if command and command.steps:
        return BACKENDS["steps"]
    if manifest.service == "commands" and command:
        return BACKENDS[f"commands {command.name}"]
    if manifest.service:
        return BACKENDS.get(manifest.api_url, BACKENDS["app"])
    if manifest.mcp:
        return BACKENDS["mcp"]
    return BACKENDS["remote assistant" if manifest.assistant else "http"]


def backend_class(manifest: Manifest, command: Command | None = None) -> type[Backend]:
    found: type[Backend] = resolve_name(backend_name(manifest, command))
    return found
