"""The manifest of an assistant, which other assistants can call like a plugin."""

from relay.errors import RelayError
from relay.manifest.model import Manifest

DEFAULT_NAME = "relay"


class AssistantManifest(Manifest):
    brief: str = ""
    """Its own instructions. A manifest's `instructions` are for whoever calls it."""
    model: str | None = None
    base_url: str | None = None
    key_variable: str | None = None
    plugins: list[str] = []
    limits: dict[str, int | float] = {}
    as_plugin: bool = False


def check_as_strangers(manifest: Manifest) -> None:
    if isinstance(manifest, AssistantManifest) and (
        manifest.base_url or manifest.key_variable or (manifest.model or "").startswith("local:")
    ):
        raise RelayError(
            "Only the operator's own file can name a model server, a key or a model to load; "
            f"remove `baseURL`, `keyVariable` and any `local:` model from {manifest.name}."
        )
