"""`Relay`, the public face of the engine. It knows no model and needs no database."""

import os
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, Self

from relay.approval.consent import Approve
from relay.assets import Asset, AssetStore, MemoryAssets, file_name
from relay.backends.backend import App
from relay.calls.asset_references import id_of
from relay.calls.call import Call, Caller
from relay.calls.parser.scanner import Scanner, parse
from relay.calls.result import PENDING, Result
from relay.engine import Engine, EngineOptions
from relay.errors import RelayError
from relay.files import home_folder
from relay.limits import Limits, size_text
from relay.loader.loading import ManifestSource, distinct, load_manifests
from relay.loader.settings import ByPlugin, configured
from relay.manifest.catalog import CatalogEntry
from relay.models.chunks import CutOff, Prose
from relay.models.model import ChatMessage
from relay.names import OWNER
from relay.net.client import DefaultTransport, adapted
from relay.plugins.apps import app_factories
from relay.prompt.tools import Tool
from relay.replies.content import file_asset

if TYPE_CHECKING:
    import httpx

    from relay.store.db.database import Database


class Relay:
    """Make one with `Relay.load`. Its `engine` is for this package alone."""

    def __init__(self, engine: Engine, closing: AsyncExitStack | None = None) -> None:
        self.engine, self.limits = engine, engine.limits
        self._closing = closing or AsyncExitStack()

    @classmethod
    def load(
        cls,
        *sources: ManifestSource,
        budget: int | None = None,
        limits: Limits | None = None,
        allow_hosts: Iterable[str] = (),
        settings: ByPlugin | None = None,
        secrets: ByPlugin | None = None,
        environ: Mapping[str, str] | None = None,
        prompts: str | os.PathLike[str] | None = None,
        transport: "httpx.AsyncBaseTransport | None" = None,
        assets: AssetStore | None = None,
        apps: Mapping[str, App] | None = None,
        database: str | None = None,
    ) -> Self:
        """Each source is a file, a folder, a bundled plugin's name, or a manifest as a dict."""
        # Not the default itself, which `help()` would print with its secrets.
        environ = os.environ if environ is None else environ
        limits = limits or Limits()
        limits = limits if budget is None else replace(limits, budget=budget)
        plugins = [
            configured(manifest, environ, settings or {}, secrets or {})
            for manifest in distinct(load_manifests(sources, limits, apps or ()))
        ]
        closing, home = AsyncExitStack(), home_folder(environ)

        @cache
        def opened_database() -> "Database":
            # Imported late: only `tasks` and `memory` need one.
            from relay.store.db.database import Database

            opened = Database(database or home / "relay.db", home)
            closing.callback(opened.close)
            return opened

        options = EngineOptions(
            limits=limits,
            prompts=prompts,
            allow_hosts=list(allow_hosts),
            transport=adapted(transport) if transport else DefaultTransport(),
            assets=assets or MemoryAssets(),
            apps=app_factories(opened_database, apps or {}),
        )
        return cls(Engine(plugins, options), closing)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.engine.options.transport.aclose()
        await self._closing.aclose()

    def prompt(self) -> str:
        """The system prompt: the same bytes for the same plugins."""
        return self.engine.prompts.system(self.limits.prompt_budget)

    def messages(self) -> list[ChatMessage]:
        """The prompt as chat messages, with the examples as turns."""
        return self.engine.prompts.opening(self.limits.prompt_budget)

    def find(self, query: str, limit: int = 5) -> list[CatalogEntry]:
        """The commands that best suit the query, each with a `plugin` and a `name`."""
        return self.engine.prompts.search.find(query, limit)

    def offer(self, message: str) -> str:
        """Commands to send along with a user's message. Empty if the prompt has them all."""
        return self.engine.prompts.offer(message, self.limits.prompt_budget)

    def parse(self, output: str) -> list[Call]:
        """The calls in a model's finished reply. Never pass it any other text."""
        return parse(output, self.engine.catalog, self.limits)

    async def filter(
        self, chunks: AsyncIterable[str | CutOff | None], *, opens_think: bool = False
    ) -> AsyncIterator[Prose | Call]:
        """Prose as it arrives, then the calls. It stops reading at an invented result."""
        scanner = Scanner(self.engine.catalog, self.limits, thinking=opens_think)
        cut_off = False
        async for chunk in chunks:
            if isinstance(chunk, CutOff):
                cut_off = True
            elif text := scanner.feed(chunk or ""):
                yield Prose(text)
            if scanner.stopped:
                break
        if text := scanner.finish(cut_off=cut_off):
            yield Prose(text)
        for call in scanner.calls:
            yield call

    def tools(self, provider: Literal["openai", "anthropic"] = "openai") -> list[dict[str, Any]]:
        """The commands as definitions for a provider's own tool calling."""
        shapes = {"openai": Tool.for_openai, "anthropic": Tool.for_anthropic}
        if not (shape := shapes.get(provider)):
            raise RelayError(f"There is no provider {provider!r}; use `openai` or `anthropic`.")
        return [shape(tool) for tool in self.engine.tools(self.limits.prompt_budget)]

    def tool_call(self, name: str, arguments: str | Mapping[str, Any] | None) -> Call:
        """A provider's call to one of `tools`, for `execute`. A malformed one is still a `Call`."""
        return self.engine.tool_set.call(name, arguments)

    def render(self, results: Iterable[Result]) -> str:
        """The next message for the model."""
        return self.engine.prompts.results(results)

    async def attach(
        self, data: bytes, name: str, content_type: str | None = None, *, user: str = OWNER
    ) -> Asset:
        """Keep a user's file. A call can then name it by its `handle`."""
        most = min(self.limits.reply_bytes, self.limits.asset_bytes)
        if len(data) > most:
            raise RelayError(f"{name} is larger than {size_text(most)} (limit `reply_bytes`).")
        like = Asset(name="", content_type="", data=b"", description="Attached by the user")
        asset = file_asset(data, file_name(name), content_type, like)
        await self.engine.options.assets.put(user, asset, self.limits.asset_bytes)
        return asset

    async def asset(self, handle: str, *, user: str = OWNER) -> Asset | None:
        return await self.engine.options.assets.get(user, id_of(handle))

    async def preview(self, call: Call | str, *, caller: Caller | None = None) -> Result:
        """Validate and send nothing. A valid call is `pending`, and has its `request`."""
        plan = await self.engine.plan(call, caller or Caller())
        if isinstance(plan, Result):
            return plan
        return Result(plan.call, "pending", PENDING, plan.request)

    async def execute(
        self, call: Call | str, *, approve: Approve = None, caller: Caller | None = None
    ) -> Result:
        """Validate, approve, send, and turn the reply into text."""
        return await self.engine.execute(call, approve, caller or Caller())
