"""Runs a manifest's examples as its tests."""

import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qsl, unquote

import httpx

from relay.assets import Asset, MemoryAssets
from relay.authoring.samples import Samples, SampleServer
from relay.calls.call import Caller
from relay.calls.request import Request
from relay.calls.result import Result
from relay.calls.times import EXAMPLE_TIME
from relay.engine import Engine, EngineOptions
from relay.limits import Limits
from relay.loader.settings import with_stand_ins
from relay.manifest.catalog import CatalogEntry
from relay.manifest.members import is_callable
from relay.manifest.model import CALL, Command, Example, Manifest
from relay.manifest.plugin import Plugin
from relay.net.client import adapted
from relay.relay import Relay
from relay.text import clipped, compact_json

_SAMPLE_URL = "http://localhost"
_SAMPLE_FILE = Asset(name="sample.txt", content_type="text/plain", data=b"sample", text="sample")


@dataclass(frozen=True)
class ExampleReport:
    call: str
    outcome: Literal["passed", "failed", "skipped"]
    detail: str = ""


class _SampleAssets(MemoryAssets):
    """Any asset that an example names is a small text file."""

    async def get(self, user: str, id: str) -> Asset:
        return await super().get(user, id) or _SAMPLE_FILE


async def offline(manifest: Manifest, limits: Limits) -> AsyncIterator[ExampleReport]:
    """Nothing is sent: the request is compared, and the sample reply is shaped."""
    if manifest.service in ("tasks", "memory", "routines"):
        # They would really be changed, whatever the transport.
        manifest = manifest.model_copy(update={"api_url": _SAMPLE_URL})
    plugin = with_stand_ins(manifest)
    for command in manifest.commands if is_callable(manifest) else ():
        for example in command.examples:
            problem = await _problem(plugin, command, example, limits)
            yield ExampleReport(example.call, "failed" if problem else "passed", problem or "")


async def _problem(
    plugin: Plugin, command: Command, example: Example, limits: Limits
) -> str | None:
    manifest, caller = plugin.manifest, Caller(now=EXAMPLE_TIME)
    samples = Samples(CatalogEntry(manifest, command), example)
    # The transport connects to nothing, so any host may be named.
    called = [] if manifest.service or manifest.mcp else samples.commands
    options = EngineOptions(
        limits=limits,
        allow_hosts=[plugin.origin(one).authority for one in called],
        transport=adapted(httpx.MockTransport(samples.answer)),
        assets=_SampleAssets(),
        admission=samples,
        servers=SampleServer(samples),
        sessions=None,
    )
    relay = Relay(Engine([plugin], options))
    result = await relay.preview(example.call, caller=caller)
    if result.request is None:
        return result.text
    if not command.steps and (wrong := _request_problem(example, result.request, plugin)):
        return wrong
    if not _has_sample(example):
        return None
    # With steps, the last request is only known once the earlier ones have had their replies.
    result = await relay.execute(example.call, approve=True, caller=caller)
    problem = _result_problem(example, result, command)
    if command.steps and result.request and not problem:
        return _request_problem(example, result.request, plugin)
    return problem


async def live(manifest: Manifest, relay: Relay) -> AsyncIterator[ExampleReport]:
    """Sends the reads. Real data differs from the samples, so only success is expected."""
    for command in manifest.commands:
        for example in command.examples:
            if command.effect != "read" or example.status >= 400:
                yield ExampleReport(
                    example.call, "skipped", "only reads that should succeed run live"
                )
                continue
            result = await relay.execute(example.call, approve=True)
            outcome: Literal["passed", "failed"] = "passed" if result.status == "ok" else "failed"
            yield ExampleReport(example.call, outcome, clipped(result.text, 300))


def _has_sample(example: Example) -> bool:
    return bool(example.model_fields_set & {"reply", "replies", "status", "result"})


def _request_problem(example: Example, request: Request, plugin: Plugin) -> str | None:
    command = plugin.manifest.command(request.command)
    assert command
    base = plugin.base_url(command)

    def parts(line: str) -> object:
        method, _, target = line.replace(base, "", 1).partition(" ")
        path, _, query = target.partition("?")
        pairs = (pair for pair in parse_qsl(query, keep_blank_values=True) if pair[1] != "***")
        return method.upper(), unquote(path), sorted(pairs, key=lambda pair: pair[0])

    actual = f"{request.method} {request.url.removeprefix(base)}"
    if example.request and parts(example.request) != parts(actual):
        return f"expected {example.request}\nbut sent {actual}"
    if "body" not in example.model_fields_set:
        return None
    sent = request.body.decode(errors="replace")
    is_json = request.method == CALL or "json" in request.headers.get("Content-Type", "")
    if example.body == (
        json.loads(sent) if is_json and not isinstance(example.body, str) else sent
    ):
        return None
    return f"expected the body {compact_json(example.body)}\nbut sent {clipped(sent, 600)}"


def _result_problem(example: Example, result: Result, command: Command) -> str | None:
    text = clipped(result.text, 600)
    if example.result is not None and example.result not in result.text:
        return f"expected a result with: {example.result}\nbut the model would read: {text}"
    # An example that ends before the last step shows how a lookup misses, or a step fails.
    may_fail = command.response.failed or len(example.replies) < len(command.steps)
    failure_intended = example.status >= 400 or (may_fail and example.result)
    if result.status != "ok" and not failure_intended:
        return f"the call is {result.status}: {text}"
    return (
        f"the sample does not fit `select`: {text}"
        if "\nThe plugin's selection" in result.text
        else None
    )
