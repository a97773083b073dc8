"""The models that assistants name, each opened once."""

import os
from contextlib import AsyncExitStack

from relay.config import Config, choose_model
from relay.core.errors import ModelError
from relay.core.manifest.assistant import Declared
from relay.core.plugin import Plugin
from relay.models.local import LocalModel
from relay.models.model import Model
from relay.models.remote import RemoteModel


class Models:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._opened: dict[tuple[str | None, ...], Model] = {}
        self._stack = AsyncExitStack()

    def for_assistant(self, usual: Model, plugin: Plugin) -> Model | None:
        """None leaves it to the usual one."""
        wish = plugin.manifest
        if not isinstance(wish, Declared) or not wish.model:
            return None
        is_usual = not wish.base_url and wish.model in (
            getattr(usual, "name", None),
            self._config.model,
        )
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
