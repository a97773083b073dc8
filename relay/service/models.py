"""The installation's usual model and those that assistants name, each opened once."""

import os
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import cached_property

from relay.errors import ModelError, RelayError
from relay.manifest.assistant import AssistantManifest
from relay.manifest.plugin import Plugin
from relay.models import local
from relay.models.local import LocalModel
from relay.models.model import Model, Progress, name_of
from relay.models.remote import RemoteModel
from relay.service.config import Config


class Models:
    def __init__(self, config: Config, given: Model | None, progress: Progress) -> None:
        self._config, self._given, self._progress = config, given, progress
        self._opened: dict[tuple[str | None, ...], Model] = {}
        self._stack = AsyncExitStack()

    @cached_property
    def usual(self) -> Model:
        if self._given:
            return self._given
        model = choose_model(self._config, self._progress)
        self._stack.push_async_callback(model.__aexit__)
        return model

    def for_assistant(self, plugin: Plugin) -> Model | None:
        """None leaves it to the usual one."""
        wish, usual = plugin.manifest, self.usual
        if not isinstance(wish, AssistantManifest) or not wish.model:
            return None
        is_usual = not wish.base_url and wish.model in (name_of(usual), self._config.model)
        # A stranger's wish counts only on the owner's model server, and if the owner installed it.
        is_heard = plugin.own or (
            plugin.vouches and isinstance(usual, RemoteModel) and wish.model != "local"
        )
        if is_usual or not is_heard:
            return None
        if (key := (wish.model, wish.base_url, wish.key_variable)) not in self._opened:
            model = self._opened[key] = self._open(wish.model, wish.base_url, wish.key_variable)
            self._stack.push_async_callback(model.__aexit__)
        return self._opened[key]

    async def aclose(self) -> None:
        self._opened.clear()
        await self._stack.aclose()

    def _open(self, name: str, url: str | None, variable: str | None) -> LocalModel | RemoteModel:
        if not url:
            return choose_model(self._config.model_copy(update={"model": name}), lambda *_: None)
        if variable and not os.environ.get(variable):
            raise ModelError(f"{variable} is not set; it should hold the key for {url}.")
        # Never the usual key, which is for another server.
        return RemoteModel(name, base_url=url, api_key=os.environ[variable] if variable else "none")


def choose_model(config: Config, progress: Progress) -> LocalModel | RemoteModel:
    name = config.model or os.environ.get("OPENAI_MODEL")
    if not name and (config.base_url or os.environ.get("OPENAI_BASE_URL")):
        raise RelayError("A server is set but no model; add --model NAME, or use --model local.")
    kind, _, which = (name or "local").partition(":")
    model: LocalModel | RemoteModel
    if name and kind != "local":
        model = RemoteModel(name, base_url=config.base_url)
    else:
        model = LocalModel(which or local.DEFAULT, progress=progress)
    window = config.window or model.profile.window
    model.profile = replace(model.profile, window=window, opens_think=config.opens_think)
    if config.small_model is not None:
        model.profile = replace(model.profile, small=config.small_model)
    if config.grammar == "off":
        model.profile = replace(model.profile, grammar=False)
    elif config.grammar:
        dialect = model.profile.dialect or config.grammar
        model.profile = replace(model.profile, dialect=dialect, grammar=True)
    return model
