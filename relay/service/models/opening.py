"""From a model's settings to the model. This is where a server gets its key, or none."""

import os
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from relay.errors import ModelError
from relay.models import local
from relay.models.apis import APIS
from relay.models.local import LocalModel
from relay.models.model import Price, Progress
from relay.models.remote import RemoteModel
from relay.service.config import ModelSettings
from relay.store.vault import Unreadable
from relay.wording import worded

LOCAL = "local"
# Without any key, `RemoteModel` would take the provider's usual one.
_NO_KEY = "none"


@dataclass(frozen=True)
class ModelEntry:
    """A model under the name by which users pick it."""

    name: str
    settings: ModelSettings
    source: Literal["option", "table", "added"]
    """`--model` and the options beside it, a table in `[models]`, or the database."""
    key: str | None = field(default=None, repr=False)
    lost_key: Unreadable | None = None

    @property
    def model_name(self) -> str:
        """What its server calls it."""
        return self.settings.model or self.name

    @property
    def is_local(self) -> bool:
        return is_local(self.model_name)


def is_local(model_name: str) -> bool:
    return model_name.partition(":")[0] == LOCAL


def open_model(entry: ModelEntry, progress: Progress) -> LocalModel | RemoteModel:
    """Nothing is sent or loaded until the model is used."""
    settings, stated = entry.settings, _stated(entry.settings)
    if entry.is_local:
        if entry.source != "option" and (settings.base_url or settings.key_variable or entry.key):
            advice = "Remove its address and key, or name a model on that server."
            raise ModelError(f"`{entry.model_name}` runs on this machine. {advice}")
        name = entry.model_name.partition(":")[2] or local.DEFAULT
        model = LocalModel(name, progress=progress, options=settings.options)
        stated.pop("dialect", None)  # It runs on llama.cpp, whatever the settings say.
        model.profile = replace(model.profile, **stated)
        return model
    api = settings.api or "openai"
    key, url = _key(entry), settings.base_url
    if key and not url:
        # The address in the environment belongs to the key in the environment.
        url = APIS[api].base_url
    return RemoteModel(
        entry.model_name,
        api=api,
        base_url=url,
        api_key=key,
        key_variable=_key_source(entry) if key else None,
        options=settings.options,
        stated=stated,
    )


def _key(entry: ModelEntry) -> str | None:
    """None stands for the provider's usual variable."""
    variable = entry.settings.key_variable
    if entry.lost_key:
        advice = "the owner must remove the model and add it again"
        raise ModelError(entry.lost_key.explained(f"The key of `{entry.name}`", advice))
    if entry.key:
        return entry.key
    if variable:
        if not (key := os.environ.get(variable, "").strip()):
            raise ModelError(
                worded(
                    terminal=f"{variable} is not set; it should hold the key for `{entry.name}`.",
                    page=f"The server was started without the key for `{entry.name}`.",
                )
            )
        return key
    if entry.settings.base_url and entry.source != "option":
        return _NO_KEY
    return None


def _key_source(entry: ModelEntry) -> str:
    """What the model's errors tell a person to check, when its key is given to it."""
    if variable := entry.settings.key_variable:
        return variable
    if entry.source == "added":
        return f"the key that `{entry.name}` was added with"
    return f"that `{entry.name}` names its key's variable"


def _stated(settings: ModelSettings) -> dict[str, Any]:
    """The fields of `Profile` that the operator set."""
    stated: dict[str, Any] = {
        "window": settings.window,
        "calls": settings.calls,
        "opens_think": settings.opens_think,
        "small": settings.small_model,
        "sees_images": settings.images,
    }
    if price := settings.price:
        stated["price"] = Price(price.input, price.output, price.cached)
    if settings.grammar == "off":
        stated["grammar"] = False
    elif settings.grammar:
        stated |= {"grammar": True, "dialect": settings.grammar}
    return {name: value for name, value in stated.items() if value is not None}
