"""The models that an installation has, each opened once."""

import os
from contextlib import AsyncExitStack

from relay.errors import ConflictError, RelayError
from relay.manifest.assistant import AssistantManifest
from relay.manifest.plugin import Plugin
from relay.models.model import Model, Progress, name_of
from relay.names import closest, suggestion
from relay.service.config import Config, ModelSettings
from relay.service.models.opening import LOCAL, ModelEntry, is_local, open_model
from relay.store.models import StoredModels
from relay.wording import worded


class Models:
    """The added models are those that `refresh` last read, as any replica may change them."""

    def __init__(
        self, config: Config, given: Model | None, stored: StoredModels, progress: Progress
    ) -> None:
        self._config, self._given, self._stored, self._progress = config, given, stored, progress
        self._added: dict[str, ModelEntry] = {}
        self._opened: list[tuple[ModelEntry, Model]] = []
        self._stack = AsyncExitStack()

    async def refresh(self) -> None:
        self._added = {
            one.name: ModelEntry(
                one.name, ModelSettings(**one.settings), "added", one.key, one.lost_key
            )
            for one in await self._stored.all()
        }

    @property
    def usual(self) -> Model:
        """The model of whoever picks none."""
        return self._given or self.named(self.usual_name)

    @property
    def usual_name(self) -> str:
        if name := self.option_name or next(iter(self._config.models), None):
            return name
        if self._config.base_url or self._config.api or os.environ.get("OPENAI_BASE_URL"):
            advice = "add --model NAME, or use --model local."
            raise RelayError(f"A server is set but no model; {advice}")
        return next(iter(self._added), LOCAL)

    @property
    def option_name(self) -> str | None:
        """The model that the server was started with."""
        if self._given:
            return name_of(self._given) or "model"
        return self._config.model or os.environ.get("OPENAI_MODEL") or None

    @property
    def lasting_name(self) -> str | None:
        """What a conversation keeps if its user picks no model. None follows `--model`."""
        return None if self.entry(self.usual_name).source == "option" else self.usual_name

    @property
    def is_unchosen(self) -> bool:
        is_set_up = self.option_name or self._config.models or self._added
        return self.usual_name == LOCAL and not is_set_up

    @property
    def names(self) -> list[str]:
        """Those that users may pick, the usual one first."""
        return list(dict.fromkeys([self.usual_name, *self._config.models, *self._added]))

    def named(self, name: str) -> Model:
        """By a configured or added model's name, or by anything else that `--model` takes."""
        if self._given and name == self.option_name:
            return self._given
        return self._open(self.entry(name))

    async def picked(self, name: str | None) -> Model:
        """A user's choice. Any name outside `names` is refused, and never replaced."""
        await self.refresh()
        if name is None:
            return self.usual
        if name not in self.names:
            advice = suggestion(name, self.names)
            raise ConflictError(f"The model `{name}` is not available. Pick another; {advice}")
        return self.named(name)

    def entry(self, name: str) -> ModelEntry:
        config = self._config
        flags = dict(config.flags) if name == self.usual_name else {}
        flags.pop("model", None)
        names_a_server = "base_url" in flags or "api" in flags
        if name in config.models:
            if names_a_server:
                advice = "Leave out --base-url and --api, or give --model the server's own name."
                raise RelayError(f"`{name}` has its server in [models.{name}]. {advice}")
            return ModelEntry(name, config.models[name].model_copy(update=flags), "table")
        if (added := self._added.get(name)) and not names_a_server:
            settings = added.settings.model_copy(update=flags)
            return ModelEntry(name, settings, "added", added.key, added.lost_key)
        # A slip in a table's name would send the conversation to OpenAI.
        near = closest(name, config.models)
        if near and not (config.base_url or config.api or is_local(name)):
            advice = worded(
                terminal="For a model that has no table, add --api or --base-url.",
                page="The server's owner can add a model under Models.",
            )
            raise RelayError(f"There is no [models.{name}]; did you mean `{near}`? {advice}")
        return ModelEntry(name, config.top_settings(), "option")

    def calls_for(self, model: Model) -> str | None:
        """Any other model has its call format in its profile."""
        return self._config.calls if model is self._given else None

    def for_assistant(self, plugin: Plugin) -> Model | None:
        """None leaves it to the conversation's model."""
        wish = plugin.manifest
        if not isinstance(wish, AssistantManifest) or not wish.model:
            return None
        if wish.base_url and plugin.own:
            settings = ModelSettings.model_construct(
                base_url=wish.base_url, key_variable=wish.key_variable, calls=self._config.calls
            )
            return self._open(ModelEntry(wish.model, settings, "table"))
        if wish.model in self.names:
            return self.named(wish.model)
        if wish.model == name_of(self.usual):
            return self.usual
        # A stranger's wish counts only on the owner's model server, and if the owner installed it.
        usual = self.entry(self.usual_name)
        has_server = not usual.is_local and not self._given
        if not plugin.own and not (plugin.vouches and has_server and wish.model != LOCAL):
            return None
        if has_server and usual.source != "option" and not is_local(wish.model):
            server = usual.settings.model_dump(include={"api", "base_url", "key_variable"})
            entry = ModelEntry(wish.model, ModelSettings(**server), usual.source, usual.key)
            return self._open(entry)
        return self.named(wish.model)

    async def aclose(self) -> None:
        self._opened.clear()
        await self._stack.aclose()

    def _open(self, entry: ModelEntry) -> Model:
        # One that was removed stays open, as a turn may still be reading its reply.
        for known, model in self._opened:
            if known == entry:
                return model
        opened = open_model(entry, self._progress)
        self._opened.append((entry, opened))
        self._stack.push_async_callback(opened.__aexit__)
        return opened
