"""What only the owner may do with models: choose the first one, and add, test and remove more."""

from contextlib import aclosing
from dataclasses import dataclass

from pydantic import ValidationError

from relay.errors import ConflictError, ForbiddenError, NotFoundError, RelayError
from relay.models.apis import APIS
from relay.models.bounded import bounded_reply
from relay.models.chunks import Reasoning
from relay.models.model import ChatMessage, Model, discovered_profile
from relay.names import OWNER
from relay.service.config import Config, ModelSettings
from relay.service.models.catalog import Models
from relay.service.models.offers import ModelOffer, found_offers
from relay.service.models.opening import ModelEntry, open_model
from relay.store.models import StoredModels

_QUESTION = ChatMessage(role="user", content="Reply with the word OK.")


@dataclass(frozen=True)
class Findings:
    """What a test found out about a model that answered."""

    window: int
    calls: str
    sees_images: bool


@dataclass(frozen=True)
class ModelManager:
    user: str
    config: Config
    models: Models
    stored: StoredModels

    @property
    def is_allowed(self) -> bool:
        return self.user == OWNER

    async def offers(self) -> list[ModelOffer]:
        """Empty once a model is configured or added."""
        await self.models.refresh()
        return await found_offers() if self.models.is_unchosen else []

    async def accept(self, offer_id: str, model: str | None = None) -> str:
        """Adds an offered model once it has answered, and returns its name."""
        self._require_owner()
        offer = next((one for one in await self.offers() if one.id == offer_id), None)
        if not offer:
            raise ConflictError("That model is no longer on offer; one may have been chosen.")
        settings = offer.settings
        if model and offer.takes_name:
            try:
                settings = ModelSettings.model_validate({**settings.model_dump(), "model": model})
            except ValidationError:
                raise RelayError(f"That is not a model's name, such as {settings.model}.") from None
        entry = _entry(settings.model or offer.id, settings, None)
        if not entry.is_local:
            await self.test_new(entry.name, settings, None)
        await self.models.refresh()
        if not self.models.is_unchosen:
            raise ConflictError("Another model was chosen meanwhile.")
        await self.add(entry.name, settings, None)
        return entry.name

    async def add(self, name: str, settings: ModelSettings, key: str | None) -> None:
        self._require_owner()
        if name == self.models.option_name or name in self.config.models:
            raise ConflictError(f"There is a model `{name}` already; use another name.")
        entry = _entry(name, settings, key)
        open_model(entry, lambda *_: None)  # Or it says why not.
        await self.stored.add(name, entry.settings.model_dump(exclude_defaults=True), key)
        await self.models.refresh()

    async def remove(self, name: str) -> None:
        self._require_owner()
        # The name would go on as a model on whichever server the options name.
        if name == self.models.option_name or name in self.config.models:
            raise ConflictError(f"`{name}` is part of the server's configuration; remove it there.")
        await self.stored.remove(name)

    async def test(self, name: str) -> Findings:
        self._require_owner()
        await self.models.refresh()
        if name not in self.models.names:
            raise NotFoundError("There is no such model.")
        _require_server(self.models.entry(name))
        return await self._findings(self.models.named(name))

    async def test_new(self, name: str, settings: ModelSettings, key: str | None) -> Findings:
        self._require_owner()
        _require_server(entry := _entry(name, settings, key))
        async with open_model(entry, lambda *_: None) as model:
            return await self._findings(model)

    async def _findings(self, model: Model) -> Findings:
        async with aclosing(bounded_reply(model, [_QUESTION], {}, self.config.limits)) as chunks:
            async for chunk in chunks:
                if chunk and isinstance(chunk, str | Reasoning):
                    break
            else:
                raise RelayError("The server answered, but the model's reply was empty.")
        # Afterwards, as some servers know the window only of a model that they have loaded.
        profile = await discovered_profile(model)
        calls = self.models.calls_for(model) or profile.calls
        return Findings(profile.window, calls, profile.sees_images)

    def _require_owner(self) -> None:
        if not self.is_allowed:
            raise ForbiddenError("Only the server's owner can add, test and remove models.")


def _entry(name: str, settings: ModelSettings, key: str | None) -> ModelEntry:
    entry = ModelEntry(name, settings, "added", key)
    if settings.base_url or entry.is_local:
        return entry
    # Written out, so that every replica uses the server that the key was entered for.
    url = APIS[settings.api or "openai"].base_url
    if not key and not settings.key_variable:
        raise RelayError(f"{url} needs a key. Enter one, or the address of another server.")
    return ModelEntry(name, settings.model_copy(update={"base_url": url}), "added", key)


def _require_server(entry: ModelEntry) -> None:
    if entry.is_local:
        raise RelayError("A model on this machine has no server to test; it loads on first use.")
