"""`Relay`: prompt, parse, execute, render. It knows no model and needs no database."""

import os
from collections.abc import AsyncIterable, AsyncIterator, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import jinja2

from relay.address import AllowedHosts
from relay.approval.consent import Approve, Consent
from relay.assets import Asset, AssetStore, MemoryAssets, file_name
from relay.backends.app import App, AppService, memory_app, task_app
from relay.backends.assets import AssetReader
from relay.backends.backend import Admission, Plan, Runner
from relay.backends.commands import CommandSearch
from relay.backends.http.backend import HttpRunner
from relay.calls.asset_references import id_of
from relay.calls.call import OWNER, Call, Caller
from relay.calls.parser.scanner import Scanner, parse
from relay.calls.result import DECLINED, Result
from relay.calls.usage import described
from relay.engine import Preparer
from relay.errors import NotFoundError, RelayError
from relay.files import home_folder
from relay.limits import Limits, size_text
from relay.loader.loading import ManifestSource, distinct, helper_manifests, load_manifests
from relay.loader.settings import ByPlugin, configured
from relay.manifest.assistant import AssistantManifest
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.manifest.members import is_callable, members
from relay.manifest.model import RESERVED_NAMES
from relay.manifest.plugin import Plugin
from relay.models.chunks import CutOff, Prose
from relay.models.model import ChatMessage
from relay.names import fold, suggestion
from relay.net.client import Client, adapted
from relay.net.exchange import Transport
from relay.net.masking import Mask
from relay.net.tokens import Grants, MemoryGrants, Tokens
from relay.prompt.prompts import Prompts
from relay.prompt.templates import template_loader
from relay.prompt.tools import Tool, ToolSet
from relay.replies.content import file_asset
from relay.replies.output import Output
from relay.replies.truncation import truncate
from relay.small_models.grammar import grammar_of
from relay.telemetry import Observed

if TYPE_CHECKING:
    import httpx

    from relay.prompt.search import SearchIndex
    from relay.store.db.database import Database

_OFFERED = 5


class Relay:
    """Make one with `Relay.load`. Names that begin with `_` are for this package alone."""

    def __init__(
        self,
        plugins: Sequence[Plugin],
        *,
        limits: Limits,
        templates: jinja2.BaseLoader | None = None,
        allow_hosts: Iterable[str] = (),
        transport: Transport | None = None,
        assets: AssetStore | None = None,
        apps: Mapping[str, App] | None = None,
        home: Path | None = None,
        database: "Database | str | None" = None,
        grants: Grants | None = None,
        oversight: Admission | None = None,
        shown: Collection[str] | None = None,
        off: Collection[str] = (),
    ) -> None:
        """The model gets the plugins that are `shown` and not `off`. Assistants draw on all."""
        helpers = helper_manifests()
        self.limits = limits
        on = (p.manifest for p in plugins if shown is None or p.manifest.name in shown)
        self._catalog = Catalog((m for m in on if is_callable(m) and m.name not in off), helpers)
        self._plugins, self._others = plugins, dict[str, Relay]()
        self._alike = partial(
            Relay,
            plugins,
            templates=templates,
            allow_hosts=(allow_hosts := list(allow_hosts)),
            apps=apps,
            oversight=oversight,
            off=off,
        )
        self._toolbox = ToolSet(self._catalog, limits)
        self._prompts = Prompts(self._catalog, templates or template_loader(None))
        self._mask = Mask(plugins)
        self._assets = assets or MemoryAssets()
        by_name = {one.manifest.name: one for one in (*map(Plugin, helpers), *plugins)}
        self._preparer = Preparer(self._catalog, by_name, self._assets, limits, self._mask)
        self._client = Client(transport, AllowedHosts.parse(allow_hosts), limits, self._mask)
        self._tokens = Tokens(self._client, grants or MemoryGrants(), self._mask)
        self._home, self._given_database, self._oversight = home, database, oversight
        outside = HttpRunner(self._tokens, limits, self._mask)
        self._runners: dict[str | None, Runner] = {
            None: outside,
            "web": outside,
            "tasks": AppService(lambda: task_app(self._database), limits, self._mask),
            "assets": AssetReader(self._assets),
            "commands": CommandSearch(self.find),
        }
        for name, app in (apps or {}).items():
            if name in self._runners:
                raise RelayError(f"`builtin:{name}` is the relay's own; give the app another name.")
            self._runners[name] = AppService(partial(_itself, app), limits, self._mask)
        # After the host's apps, one of which may have had this name first.
        memory = AppService(lambda: memory_app(self._database), limits, self._mask)
        self._runners.setdefault("memory", memory)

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
        return cls(
            plugins,
            limits=limits,
            templates=template_loader(prompts),
            allow_hosts=allow_hosts,
            transport=adapted(transport) if transport else None,
            assets=assets,
            apps=apps,
            home=home_folder(environ),
            database=database,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()
        if (opened := self.__dict__.pop("_database", None)) and opened is not self._given_database:
            opened.close()

    def prompt(self) -> str:
        """The system prompt: the same bytes for the same plugins."""
        return self._prompts.system(self.limits.prompt_budget)

    def messages(self) -> list[ChatMessage]:
        """The prompt as chat messages, with the examples as turns."""
        return self._prompts.opening(self.limits.prompt_budget)

    def find(self, query: str, limit: int = 5) -> list[CatalogEntry]:
        """The commands that best suit the query, each with a `plugin` and a `name`."""
        return self._index.find(query, limit) if self._catalog.manifests else []

    def offer(self, message: str) -> str:
        """Commands to send along with a user's message. Empty if the prompt has them all."""
        return self._offer(message, self.limits.prompt_budget)

    def parse(self, output: str) -> list[Call]:
        """The calls in a model's finished reply. Never pass it any other text."""
        return parse(output, self._catalog, self.limits)

    async def filter(
        self, chunks: AsyncIterable[str | CutOff | None], *, opens_think: bool = False
    ) -> AsyncIterator[Prose | Call]:
        """Prose as it arrives, then the calls. It stops reading at an invented result."""
        scanner = Scanner(self._catalog, self.limits, thinking=opens_think)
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
        if not (
            shape := {"openai": Tool.for_openai, "anthropic": Tool.for_anthropic}.get(provider)
        ):
            raise RelayError(f"There is no provider {provider!r}; use `openai` or `anthropic`.")
        return [shape(tool) for tool in self._tools(self.limits.prompt_budget)]

    def tool_call(self, name: str, arguments: str | Mapping[str, Any] | None) -> Call:
        """A provider's call to one of `tools`, for `execute`. A malformed one is still a `Call`."""
        return self._toolbox.call(name, arguments)

    def render(self, results: Iterable[Result]) -> str:
        """The next message for the model."""
        return self._prompts.results(results)

    async def attach(
        self, data: bytes, name: str, content_type: str | None = None, *, user: str = OWNER
    ) -> Asset:
        """Keep a user's file. A call can then name it by its `handle`."""
        most = min(self.limits.reply_bytes, self.limits.asset_bytes)
        if len(data) > most:
            raise RelayError(f"{name} is larger than {size_text(most)} (limit `reply_bytes`).")
        like = Asset(name="", content_type="", data=b"", description="Attached by the user")
        asset = file_asset(data, file_name(name), content_type, like)
        await self._assets.put(user, asset, self.limits.asset_bytes)
        return asset

    async def asset(self, handle: str, *, user: str = OWNER) -> Asset | None:
        return await self._assets.get(user, id_of(handle))

    async def preview(self, call: Call | str, *, caller: Caller | None = None) -> Result:
        """Validate and send nothing. A valid call is `pending`, and has its `request`."""
        job = await self._preparer.prepare(call, caller or Caller())
        return job if isinstance(job, Result) else _pending(job)

    async def execute(
        self, call: Call | str, *, approve: Approve = None, caller: Caller | None = None
    ) -> Result:
        """Validate, approve, send, and turn the reply into text. Every call comes through here."""
        caller = caller or Caller()
        with Observed("call", user=caller.user, conversation=caller.conversation) as seen:
            job = await self._preparer.prepare(call, caller)
            if isinstance(job, Plan):
                seen.facts |= {"plugin": job.entry.plugin, "command": job.entry.name}
                result = await self._refusal(job, approve) or await self._run(job)
            else:
                result = job
            seen.facts["status"] = result.status
            return result

    async def _refusal(self, job: Plan, approve: Approve) -> Result | None:
        call, request, consent = job.call, job.request, None
        if job.plugin.manifest.auth and (
            missing := job.plugin.required_secret(job.entry.command)
            or await self._tokens.missing(job.plugin, request)
        ):
            return Result(call, "failed", missing)
        if request.question:
            verdict = await approve(request) if callable(approve) else approve
            if verdict is None:
                return _pending(job)
            if not verdict:
                return Result(call, "denied", DECLINED, request)
            consent = verdict if isinstance(verdict, Consent) else Consent.POLICY
        if self._oversight and (reason := await self._oversight.admit(job, consent)):
            return Result(call, "failed", reason)
        return None

    async def _run(self, job: Plan) -> Result:
        call, request = job.call, job.request
        if job.entry.manifest.assistant and job.caller.delegates:
            return Result(call, "ok", "", request)
        if isinstance(job.entry.manifest, AssistantManifest):
            return Result(call, "failed", f"{call.plugin} needs a model, so ask it in a chat.")
        return await self._result(job, await self._runners[job.entry.manifest.service].run(job))

    async def _result(self, job: Plan, output: Output) -> Result:
        call, request = job.call, job.request
        text, kept = truncate(output, job, self._mask, self.limits.asset_bytes)
        for asset in kept:
            await self._assets.put(job.caller.user, asset, self.limits.asset_bytes)
        # The relay's own plugins hold no data but that of the asset which they read.
        own = job.plugin.source if job.entry.plugin not in RESERVED_NAMES else None
        sources = {own, output.whole.source if output.whole else None, *job.carried}
        return Result(
            call, output.status, text, request, tuple(kept), tuple(sorted(filter(None, sources)))
        )

    def _of_assistant(self, name: str) -> tuple[Plugin, AssistantManifest, "Relay"]:
        """With the relay that it works through, which shares this one's connections."""
        known = {
            fold(p.manifest.name): p
            for p in self._plugins
            if isinstance(p.manifest, AssistantManifest)
        }
        plugin = known.get(fold(name))
        if not plugin or not isinstance(declared := plugin.manifest, AssistantManifest):
            raise NotFoundError(f"There is no such assistant; {suggestion(name, list(known))}")
        if declared.name not in self._others:
            lower: Any = {k: min(v, getattr(self.limits, k)) for k, v in declared.limits.items()}
            self._others[declared.name] = self._alike(
                shown=members(declared, [one.manifest for one in self._plugins]),
                limits=replace(self.limits, **lower),
                transport=self._client.transport(),
                assets=self._assets,
                database=self._database,
                grants=self._tokens.grants,
            )
        return plugin, declared, self._others[declared.name]

    def _tools(self, budget: int) -> list[Tool]:
        return self._toolbox.tools(self._prompts.listing(budget))

    def _offer(self, message: str, budget: int, remind: bool = False) -> str:
        shown, entries = self._prompts.listing(budget), list[CatalogEntry]()
        if shown.is_partial:
            listed = {manifest.name for manifest in shown.in_full}
            entries = [one for one in self.find(message, _OFFERED) if one.plugin not in listed]
        elif remind:
            from relay.small_models.closeness import nearly_named

            entries = nearly_named(message, list(self._catalog))
        return described(entries, min(budget // 4, self.limits.budget // 2))

    @cached_property
    def _database(self) -> "Database":
        # Imported late: only the bundled services need one.
        from relay.store.db.database import Database

        given, home = self._given_database, self._home or home_folder(os.environ)
        return given if isinstance(given, Database) else Database(given or home / "relay.db", home)

    @cached_property
    def _grammar(self) -> str:
        helpers = (entry for name in RESERVED_NAMES for entry in self._catalog.commands(name))
        return grammar_of([*self._catalog, *helpers])

    @cached_property
    def _index(self) -> "SearchIndex":
        # Imported late: it brings numpy, which a small catalog never needs.
        from relay.prompt.search import SearchIndex

        return SearchIndex(list(self._catalog))


def _itself(app: App) -> App:
    return app


def _pending(job: Plan) -> Result:
    text = "Not sent: this call needs the user's approval."
    return Result(job.call, "pending", text, job.request)
