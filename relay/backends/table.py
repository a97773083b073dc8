"""Which backend serves a manifest."""

from pkgutil import resolve_name

from relay.backends.backend import Backend
from relay.manifest.model import Manifest

# By the whole `apiURL`, or else by its scheme. Each is imported on first use.
BACKENDS = {
    "http:": "relay.backends.http.backend:HttpBackend",
    "assistant:": "relay.backends.assistant.remote:RemoteAssistantBackend",
    "builtin:": "relay.backends.app:AppBackend",
    "builtin:assets": "relay.backends.assets:AssetsBackend",
    "builtin:commands": "relay.backends.commands:CommandsBackend",
    "builtin:relay-assistant": "relay.backends.assistant.local:LocalAssistantBackend",
    "builtin:web": "relay.backends.web:WebBackend",
}


def backend_class(manifest: Manifest) -> type[Backend]:
    scheme = manifest.api_url.partition(":")[0] + ":"
    if manifest.assistant and not manifest.service:
        scheme = "assistant:"
    name = BACKENDS.get(manifest.api_url) or BACKENDS.get(scheme) or BACKENDS["http:"]
    found: type[Backend] = resolve_name(name)
    return found
