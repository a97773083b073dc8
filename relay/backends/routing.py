"""Which backend serves a manifest."""

from pkgutil import resolve_name

from relay.backends.backend import Backend
from relay.manifest.model import Manifest

# By the manifest's `builtin:` address, or else by its kind. Each is imported on first use.
BACKENDS = {
    "http": "relay.backends.http.backend:HttpBackend",
    "remote assistant": "relay.backends.assistant.remote:RemoteAssistantBackend",
    "mcp": "relay.backends.mcp.backend:McpBackend",
    "app": "relay.backends.app:AppBackend",
    "builtin:assets": "relay.backends.assets:AssetsBackend",
    "builtin:commands": "relay.backends.commands:CommandsBackend",
    "builtin:relay-assistant": "relay.backends.assistant.local:LocalAssistantBackend",
    "builtin:web": "relay.backends.web_page:WebPageBackend",
}


def backend_class(manifest: Manifest) -> type[Backend]:
    if manifest.service:
        name = BACKENDS.get(manifest.api_url, BACKENDS["app"])
    elif manifest.mcp:
        name = BACKENDS["mcp"]
    else:
        name = BACKENDS["remote assistant" if manifest.assistant else "http"]
    found: type[Backend] = resolve_name(name)
    return found
