"""One call from start to finish. Every way into Relay ends in `Engine.execute`."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from relay.address import AddressError, AllowedHosts
from relay.approval.consent import Approve, Consent, verdict_of
from relay.approval.forwarding import AgentCalls, no_agent_calls
from relay.approval.rules import question_for
from relay.assets import Asset, AssetStore, MemoryAssets, Provenance, file_name, id_of
from relay.backends.backend import Admission, App, Backend, Plan, Resources
from relay.backends.forwards import forwards_of
from relay.backends.http.request_builder import linked
from relay.backends.http.sessions import PluginSessions
from relay.backends.mcp.servers import McpServers, Network
from relay.backends.routing import backend_class, backend_name
from relay.calls.asset_references import TooManyAssetsError, named_assets
from relay.calls.call import Call, Caller
from relay.calls.due.readings import ASK_THE_USER
from relay.calls.generated import with_generated
from relay.calls.parser.command_name import unknown_command
from relay.calls.parser.scanner import Scanner, parse, parse_one
from relay.calls.result import DECLINED, PENDING, Result
from relay.calls.summary import summary_of
from relay.calls.times import local_now
from relay.calls.usage import usage
from relay.calls.values import final_values
from relay.errors import RelayError
from relay.limits import Limits, size_text
from relay.loader.loading import helper_manifests
from relay.manifest.assistant import AssistantManifest
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.manifest.members import assistant_named, is_callable, members
from relay.manifest.model import RESERVED_NAMES
from relay.manifest.plugin import Plugin, UnconfiguredError
from relay.names import fold
from relay.net.client import Client, DefaultTransport
from relay.net.exchange import Transport
from relay.net.masking import Mask
from relay.net.oauth_client import Grants, MemoryGrants, OAuthClient
from relay.prompt.prompts import Prompts
from relay.prompt.templates import Templates
from relay.prompt.tools import Tool, ToolSet
from relay.replies.content import file_asset
from relay.replies.page_links import PageLink
from relay.replies.truncation import truncate
from relay.telemetry import Observed
from relay.text import encodable

if TYPE_CHECKING:
    from relay.backends.assistant.inner_turn import Asker


@dataclass(frozen=True, kw_only=True)
class EngineOptions:
    """Engines with the same options share their connections, assets and sign-ins."""

    limits: Limits
    prompts: str | os.PathLike[str] | None = None
    allow_hosts: Sequence[str] = ()
    transport: Transport = field(default_factory=DefaultTransport)
    assets: AssetStore = field(default_factory=MemoryAssets)
    apps: Mapping[str, Callable[[], App]] = field(default_factory=dict)
    grants: Grants = field(default_factory=MemoryGrants)
    sessions: PluginSessions | None = field(default_factory=PluginSessions)
    """None where replies are samples, which need no login."""
    admission: Admission | None = None
    servers: McpServers = field(default_factory=McpServers)
    agent_calls: AgentCalls = no_agent_calls


class Engine:
    def __init__(
        self,
        plugins: Sequence[Plugin],
        options: EngineOptions,
        shown: Collection[str] | None = None,
        off: Collection[str] = (),
    ) -> None:
        """The model gets the plugins that are `shown` and not `off`. Assistants draw on all."""
        self.options, self.limits = options, options.limits
        self._plugins, self._off = plugins, off
        helpers, mask = helper_manifests(), Mask(plugins)
        on = (one.manifest for one in plugins if shown is None or one.name in shown)
        self.catalog = Catalog((m for m in on if is_callable(m) and m.name not in off), helpers)
        self.tool_set = ToolSet(self.catalog, self.limits)
        self.prompts = Prompts(self.catalog, Templates(options.prompts), self.limits)
        allowed = AllowedHosts.parse(options.allow_hosts)
        self.client = OAuthClient(
            Client(options.transport, allowed, self.limits, mask), options.grants, mask
        )
        self._resources = Resources(
            self.limits,
            mask,
            self.client,
            options.assets,
            options.apps,
            self.prompts.search,
            options.servers,
            Network(options.transport, allowed, self.limits, options.grants),
            options.sessions,
            self,
            options.admission,
        )
        self._by_name = {one.name: one for one in (*map(Plugin, helpers), *plugins)}
        self._outages = {fold(one.name): one.outage for one in plugins if one.outage}
        self._backends: dict[tuple[str, str], Backend] = {}
        self._for_assistants: dict[str, Engine] = {}

    async def execute(
        self, call: Call | str, approve: Approve, caller: Caller, asker: "Asker | None" = None
    ) -> Result:
        if isinstance(call, str):
            call = parse_one(call, self.catalog, self.limits)
        with Observed("call", user=caller.user, conversation=caller.conversation) as seen:
            plan = await self.plan(call, caller, asker)
            if isinstance(plan, Result):
                result = plan
            else:
                seen.facts |= {"plugin": plan.entry.plugin, "command": plan.entry.name}
                if plan.backend.asks_itself:
                    result = await self._run(replace(plan, approve=approve))
                else:
                    result = await self._approve(plan, approve) or await self._run(plan)
            seen.facts["status"] = result.status
            return result if result.call is call else replace(result, call=call)

    async def resume(self, plan: Plan) -> Result:
        """Goes on with a plan whose approved run ended as `pending`."""
        caller, names = plan.caller, {"plugin": plan.entry.plugin, "command": plan.entry.name}
        with Observed("call", user=caller.user, conversation=caller.conversation) as seen:
            result = await self._run(plan)
            seen.facts |= {**names, "status": result.status}
            return result

    async def plan(
        self, call: Call | str, caller: Caller, asker: "Asker | None" = None
    ) -> Plan | Result:
        """Parses, resolves assets, validates and plans. A `Result` says why there is no plan."""
        if isinstance(call, str):
            call = parse_one(call, self.catalog, self.limits)
        entry = self.catalog.get(call.plugin, call.command)
        if entry is None and (outage := self._outages.get(fold(call.plugin))):
            return Result(call, "failed", outage)
        if call.error or entry is None:
            problem = call.error or unknown_command(call.plugin, call.command, self.catalog)
            return self._invalid(call, entry, [problem], caller)
        return await self.plan_for(entry, call, caller, asker)

    async def plan_for(
        self, entry: CatalogEntry, call: Call, caller: Caller, asker: "Asker | None" = None
    ) -> Plan | Result:
        """A step's command may be hidden, and so not in the catalog."""
        try:
            assets = await named_assets(entry, call, caller.user, self.options.assets, self.limits)
        except TooManyAssetsError as error:
            return self._invalid(call, entry, [str(error)], caller)
        carried = tuple({asset.source for asset in (assets or {}).values() if asset.source})

        now = caller.now or local_now()
        values, problems = final_values(entry, call.arguments, assets, now)
        if problems:
            return self._invalid(call, entry, problems, caller, carried)
        values = with_generated(entry, values, caller, now)

        if (entry.plugin, entry.name) == ("assets", "next"):
            return await self._next_page(entry, call, values["id"], caller)

        plugin, backend = self._by_name[entry.plugin], self._backend_for(entry)
        try:
            request = backend.plan(plugin, entry, values)
        except AddressError as error:
            return self._invalid(call, entry, [f"`url` {error}."], caller, carried)
        except UnconfiguredError as error:
            return Result(call, "failed", str(error))

        forwards = forwards_of(await self.options.agent_calls(entry, caller.user), self._plugins)
        question = question_for(
            plugin, entry, call, caller.trail, carried, forwards, is_outside=backend.is_outside
        )
        if question:
            afterwards = tuple(map(str, forwards))
            question = replace(question, values=values)
            request = replace(request, question=question, user=caller.user, afterwards=afterwards)
        if question or backend.asks_itself:
            words = summary_of(entry, request.url, call.arguments, values, assets or {}, now.tzinfo)
            request = replace(request, summary=words)
        if backend.asks_itself:
            # Its requests are planned more than once, and must come out the same.
            caller = replace(caller, now=now)
        budget = self._budget(caller)
        return Plan(backend, plugin, entry, call, values, request, caller, budget, carried, asker)

    async def _next_page(
        self, entry: CatalogEntry, call: Call, id: str, caller: Caller
    ) -> Plan | Result:
        """The read that gave the link is planned again, so every rule of that read holds."""
        asset = await self.options.assets.get(caller.user, id_of(id))
        link = PageLink.of(asset)
        plan = await self.plan(link.call, caller) if link and link.call.plugin != "assets" else None
        if asset and link and isinstance(plan, Plan):
            is_same_read = plan.request.effect == "read" and asset.source == plan.plugin.source
            if is_same_read:
                return replace(plan, request=linked(plan.request, link.url))
        return self._invalid(call, entry, ["`id` names no next page; it may have expired."], caller)

    async def _approve(self, plan: Plan, approve: Approve) -> Result | None:
        """None lets the plan run."""
        if reason := await plan.backend.check(plan):
            return Result(plan.call, "failed", reason)
        consent = None
        if plan.request.question:
            verdict = await verdict_of(approve, plan.request)
            if verdict is None:
                return Result(plan.call, "pending", PENDING, plan.request)
            if not verdict:
                return Result(plan.call, "denied", DECLINED, plan.request)
            consent = verdict if isinstance(verdict, Consent) else Consent.POLICY
        admission = self.options.admission
        if admission and (reason := await admission.admit(plan, consent)):
            return Result(plan.call, "failed", reason)
        return None

    async def _run(self, plan: Plan) -> Result:
        """Runs a plan that has been approved, and cuts its output to the budget."""
        output = await plan.backend.run(plan)
        source, most_bytes = plan.plugin.source, self.limits.asset_bytes
        # What is cut from another plugin's data is as private as that data.
        owner = max(output.sources, key=lambda one: one.private, default=source)
        text, kept = truncate(output, plan.budget, owner, self._resources.mask, most_bytes)
        for asset in kept:
            await self.options.assets.put(plan.caller.user, asset, most_bytes)
        # The relay's own plugins hold no data but that of the asset which they read.
        own = source if plan.entry.plugin not in RESERVED_NAMES else None
        whole = output.whole.source if output.whole else None
        sources = filter(None, {own, whole, *plan.carried, *output.sources})
        return Result(
            plan.call,
            output.status,
            text,
            output.request or plan.request,
            tuple(kept),
            tuple(sorted(sources)),
            output.form,
            output.is_empty,
            records=output.whole if output.items and output.status == "ok" else None,
        )

    def parse(self, output: str) -> list[Call]:
        return parse(output, self.catalog, self.limits)

    def scanner(self, *, opens_think: bool) -> Scanner:
        return Scanner(self.catalog, self.limits, thinking=opens_think)

    async def attach(self, data: bytes, name: str, content_type: str | None, user: str) -> Asset:
        most = min(self.limits.reply_bytes, self.limits.asset_bytes)
        if len(data) > most:
            raise RelayError(f"{name} is larger than {size_text(most)} (limit `reply_bytes`).")
        like = Asset(name="", content_type="", data=b"", description="Attached by the user")
        asset = file_asset(data, file_name(name), content_type, like)
        await self.options.assets.put(user, asset, self.limits.asset_bytes)
        return asset

    def tools(self, budget: int) -> list[Tool]:
        return self.tool_set.tools(self.prompts.listing(budget))

    def assistant(self, name: str) -> tuple[Plugin, AssistantManifest, "Engine"]:
        """The assistant of that name, and the engine for its own plugins."""
        manifests = [one.manifest for one in self._plugins]
        found = assistant_named(name, manifests)
        if found.name not in self._for_assistants:
            lower: Any = {k: min(v, getattr(self.limits, k)) for k, v in found.limits.items()}
            options = replace(self.options, limits=replace(self.limits, **lower))
            shown = members(found, manifests)
            self._for_assistants[found.name] = Engine(self._plugins, options, shown, self._off)
        return self._by_name[found.name], found, self._for_assistants[found.name]

    def _backend_for(self, entry: CatalogEntry) -> Backend:
        key = entry.plugin, backend_name(entry.manifest, entry.command)
        if key not in self._backends:
            self._backends[key] = backend_class(entry.manifest, entry.command)(self._resources)
        return self._backends[key]

    def _budget(self, caller: Caller) -> int:
        return min(self.limits.budget, caller.budget or self.limits.budget)

    def _invalid(
        self,
        call: Call,
        entry: CatalogEntry | None,
        problems: list[str],
        caller: Caller,
        carried: tuple[Provenance, ...] = (),
    ) -> Result:
        # The usage would invite another try, where only the user can help.
        if entry and not entry.command.hidden and not problems[-1].endswith(ASK_THE_USER):
            problems = [*problems, f"Usage: {usage(entry, max(self._budget(caller) // 2, 500))}"]
        text = encodable(self._resources.mask("\n".join(problems)))
        return Result(call, "invalid", text, sources=carried)
