"""`Relay`, the public face of the engine. It knows no model and needs no database."""

import os
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, Self

from relay.approval.consent import Approve
from relay.assets import Asset, AssetStore, MemoryAssets, id_of
from relay.calls.call import Call, Caller
from relay.calls.result import PENDING, Result
from relay.errors import RelayError
from relay.files import home_folder
from relay.limits import Limits
from relay.models.chunks import CutOff, Prose
from relay.models.model import ChatMessage
from relay.names import OWNER

if TYPE_CHECKING:
    import httpx

    from relay.backends.backend import App
    from relay.engine import Engine
    from relay.loader.certificates import Certificates
    from relay.loader.loading import ManifestSource
    from relay.loader.settings import ByPlugin
    from relay.manifest.catalog import CatalogEntry
    from relay.store.db.database import Database


class Relay:
    """Make one with `Relay.load`. Its `engine` is for this package alone."""

    def __init__(self, engine: "Engine", closing: AsyncExitStack | None = None) -> None:
        self.engine, self.limits = engine, engine.limits
        self._closing = closing or AsyncExitStack()

    @classmethod
    def load(
        cls,
        *sources: "ManifestSource",
        budget: int | None = None,
        limits: Limits | None = None,
        allow_hosts: Iterable[str] = (),
        settings: "ByPlugin | None" = None,
        secrets: "ByPlugin | None" = None,
        certificates: "Certificates | None" = None,
        environ: Mapping[str, str] | None = None,
        prompts: str | os.PathLike[str] | None = None,
        transport: "httpx.AsyncBaseTransport | None" = None,
        assets: AssetStore | None = None,
        apps: Mapping[str, "App"] | None = None,
        database: str | None = None,
    ) -> Self:
        """Each source is a file, a folder, a bundled plugin's name, or a manifest as a dict.

        A file or dict may also list MCP servers, which are then asked for their tools.
        """
        # Imported late, so that a program pays for the engine only once it loads a plugin.
        from relay.address import AllowedHosts
        from relay.engine import Engine, EngineOptions
        from relay.loader.certificates import certificate_file, check_transport, read_certificate
        from relay.loader.loading import distinct, load_manifests
        from relay.loader.settings import configured
        from relay.net.client import DefaultTransport, adapted
        from relay.plugins.apps import app_factories
        from relay.plugins.forwarding import agent_calls

        # Not the default itself, which `help()` would print with its secrets.
        environ = os.environ if environ is None else environ
        limits = limits or Limits()
        limits = limits if budget is None else replace(limits, budget=budget)
        check_transport(certificates, transport)
        plugins = [
            replace(
                configured(one.manifest, environ, settings or {}, secrets or {}),
                server=one.server,
                certificate=read_certificate(
                    one.manifest.name, certificate_file(one.manifest, environ, certificates or {})
                ),
            )
            for one in distinct(load_manifests(sources, limits, apps or (), environ))
        ]
        hosts, own_transport = list(allow_hosts), adapted(transport) if transport else None
        if any(plugin.server for plugin in plugins):
            from relay.backends.mcp.discovery import discovered

            plugins = discovered(plugins, own_transport, AllowedHosts.parse(hosts), limits)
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
            allow_hosts=hosts,
            transport=own_transport or DefaultTransport(),
            assets=assets or MemoryAssets(),
            apps=app_factories(opened_database, apps or {}),
            agent_calls=agent_calls(opened_database, apps or {}),
        )
        return cls(Engine(plugins, options), closing)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.engine.options.servers.aclose()
        await self.engine.options.transport.aclose()
        await self._closing.aclose()

    def prompt(self) -> str:
        """The system prompt: the same bytes for the same plugins."""
        return self.engine.prompts.system(self.limits.prompt_budget)

    def messages(self) -> list[ChatMessage]:
        """The prompt as chat messages, with the examples as turns."""
        return self.engine.prompts.opening(self.limits.prompt_budget)

    def find(self, query: str, limit: int = 5, *, wait: bool = False) -> list["CatalogEntry"]:
        """The commands that best suit the query, each with a `plugin` and a `name`.

        With `wait`, it first waits until the search model has read a large catalog.
        """
        return self.engine.prompts.search.find(query, limit, wait=wait)

    def offer(self, message: str) -> str:
        """Commands to send along with a user's message. Empty if the prompt has them all."""
        return self.engine.prompts.offer(message, self.limits.prompt_budget)

    def parse(self, output: str) -> list[Call]:
        """The calls in a model's finished reply. Never pass it any other text."""
        return self.engine.parse(output)

    async def filter(
        self, chunks: AsyncIterable[str | CutOff | None], *, opens_think: bool = False
    ) -> AsyncIterator[Prose | Call]:
        """Prose as it arrives, then the calls. It stops reading at an invented result."""
        scanner = self.engine.scanner(opens_think=opens_think)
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
        if provider not in ("openai", "anthropic"):
            raise RelayError(f"There is no provider {provider!r}; use `openai` or `anthropic`.")
        tools = self.engine.tools(self.limits.prompt_budget)
        return [
            tool.for_openai() if provider == "openai" else tool.for_anthropic() for tool in tools
        ]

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
        return await self.engine.attach(data, name, content_type, user)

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
