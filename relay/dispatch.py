"""`Relay`: prompt, parse, execute, render. It knows no model and needs no database."""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import httpx
import jinja2

from relay import loading
from relay.core.address import AllowedHosts
from relay.core.calls import DECLINED, Call, Caller, Request, Result, Status
from relay.core.catalog import Catalog, Entry
from relay.core.limits import Limits
from relay.core.names import clipped
from relay.core.plugin import Plugin, UnconfiguredError
from relay.core.prompt import ChatMessage, Prompts
from relay.core.reply import within
from relay.core.request import build_request
from relay.core.secrets import Mask
from relay.core.syntax.scanner import parse
from relay.core.syntax.target import unknown_command
from relay.core.usage import usage
from relay.core.validation import problems, with_defaults
from relay.loading import ByPlugin, Source
from relay.net.client import Client
from relay.plugins import http, services

Approve = bool | Callable[[Request], Awaitable[bool]] | None


class Relay:
    """Make one with `Relay.load`. Names that begin with `_` are for this package alone."""

    def __init__(
        self,
        plugins: Sequence[Plugin],
        *,
        limits: Limits,
        templates: jinja2.BaseLoader,
        allowed: AllowedHosts,
        transport: httpx.AsyncBaseTransport | None,
        home: Path,
    ) -> None:
        self.limits = limits
        self._catalog = Catalog(plugin.manifest for plugin in plugins)
        self._prompts = Prompts(self._catalog, templates)
        self._plugins = {plugin.manifest.name: plugin for plugin in plugins}
        self._mask = Mask(plugins)
        self._home = home
        self._outside = Client(transport, allowed, limits, self._mask)
        self._inside: dict[str, Client] = {}

    @classmethod
    def load(
        cls,
        *sources: Source,
        budget: int | None = None,
        limits: Limits | None = None,
        allow_hosts: Iterable[str] = (),
        settings: ByPlugin | None = None,
        secrets: ByPlugin | None = None,
        environ: Mapping[str, str] = os.environ,
        prompts: str | os.PathLike[str] | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> Self:
        """Each source is a file, a folder, a bundled plugin's name, or a manifest as a dict."""
        limits = limits or Limits()
        limits = limits if budget is None else replace(limits, budget=budget)
        plugins = [
            loading.configured(manifest, environ, settings or {}, secrets or {})
            for manifest in loading.distinct(loading.load_manifests(sources, limits))
        ]
        return cls(
            plugins,
            limits=limits,
            templates=loading.templates(prompts),
            allowed=AllowedHosts.parse(allow_hosts),
            transport=transport,
            home=loading.home_folder(environ),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._outside.aclose()

    def prompt(self) -> str:
        """The system prompt: the same bytes for the same plugins."""
        return self._prompts.system(self.limits.prompt_budget)

    def messages(self) -> list[ChatMessage]:
        """The prompt as chat messages, with the examples as turns."""
        return self._prompts.opening(self.limits.prompt_budget)

    def parse(self, output: str) -> list[Call]:
        """The calls in a model's finished reply. Never pass it any other text."""
        return parse(output, self._catalog, self.limits)

    def render(self, results: Iterable[Result]) -> str:
        """The next message for the model."""
        return self._prompts.results(results)

    def preview(self, call: Call | str, *, caller: Caller | None = None) -> Result:
        """Validate and send nothing. A valid call is `pending`, and has its `request`."""
        call = self._one_call(call) if isinstance(call, str) else call
        caller = caller or Caller()
        entry = self._catalog.get(call.plugin, call.command)
        if entry is None:
            problem = call.error or unknown_command(call.plugin, call.command, self._catalog)
            return self._result(call, caller, "invalid", problem)
        if found := [call.error] if call.error else problems(entry, call.arguments):
            text = "\n".join([*found, f"Usage: {usage(entry)}"])
            return self._result(call, caller, "invalid", text)
        values = with_defaults(entry, call.arguments)
        try:
            request = build_request(self._plugins[entry.plugin], entry.command, values)
        except UnconfiguredError as error:
            return self._result(call, caller, "failed", str(error))
        return Result(call, "pending", "Not sent: this call needs the user's approval.", request)

    async def execute(
        self, call: Call | str, *, approve: Approve = None, caller: Caller | None = None
    ) -> Result:
        """Validate, approve, send, and turn the reply into text. Every call comes through here."""
        caller = caller or Caller()
        prepared = self.preview(call, caller=caller)
        call, request = prepared.call, prepared.request
        entry = self._catalog.get(call.plugin, call.command)
        if request is None or entry is None:
            return prepared
        if missing := self._plugins[entry.plugin].required_secret(entry.command):
            return self._result(call, caller, "failed", missing)
        if request.effect != "read":
            if approve is None:
                return prepared
            if not (await approve(request) if callable(approve) else approve):
                return self._result(call, caller, "denied", DECLINED, request)
        status, text = await self._send(entry, request, caller)
        return self._result(call, caller, status, text, request)

    async def _send(self, entry: Entry, request: Request, caller: Caller) -> tuple[Status, str]:
        plugin, client = self._plugins[entry.plugin], self._outside
        if service := entry.manifest.service:
            if service not in self._inside:
                transport = services.bundled_service(service, self._home)
                self._inside[service] = Client(transport, AllowedHosts(), self.limits, self._mask)
            client = self._inside[service]
            headers = {**request.headers, **services.identity_headers(caller)}
            request = replace(request, headers=headers)
        timeout = self.limits.timeout
        return await http.run(client, plugin, entry.command, request, self._mask, timeout)

    def _one_call(self, line: str) -> Call:
        calls = self.parse(line)
        if len(calls) == 1:
            return calls[0]
        if calls:
            return Call("", "", {}, f"These are {len(calls)} calls; run one at a time.", line)
        if not (words := line.strip().removeprefix("!").split(maxsplit=1)):
            return Call("", "", {}, "The call is empty; write !plugin command name=value.", line)
        problem = unknown_command(words[0], "", self._catalog)
        if not line.lstrip().startswith("!"):
            problem = f"`{clipped(line)}` is not a call; write !plugin command name=value."
        return Call("", "", {}, problem, line)

    def _result(
        self, call: Call, caller: Caller, status: Status, text: str, request: Request | None = None
    ) -> Result:
        budget = min(self.limits.budget, caller.budget or self.limits.budget)
        # Masked before the cut, which could leave half a secret. JSON can carry lone surrogates.
        text = within(self._mask(text), budget).encode(errors="replace").decode()
        return Result(call, status, text, request)
