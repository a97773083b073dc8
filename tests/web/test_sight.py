"""What an operator can see, and that one API cannot hold up the rest."""

import asyncio
import json

import httpx
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from relay import Relay
from tests.support import KEY, OWNER, chat_server, manifest, say


async def test_spans_metrics_and_logs_tell_of_a_turn_and_hold_no_text(launch, serve, tmp_path):
    exported = {}

    async def collector(request):
        exported[request.path] = exported.get(request.path, b"") + await request.read()
        return web.Response()

    async def service(request):
        return web.Response(text="zebra")

    auth = {"auth": {"type": "apiKey", "in": "query", "name": "key"}}
    api = manifest(await serve(service), plugin=auth, args=[{"name": "q"}])
    (tmp_path / "api.json").write_text(json.dumps(api))
    model = await serve(chat_server("!api go q=zebra", "A zebra."))
    server = await launch(
        *("-p", "api.json", "--model", "m", "--base-url", model, "--log-level", "info"),
        stderr=asyncio.subprocess.PIPE,
        RELAY_API__TOKEN="zebra-token",
        OTEL_EXPORTER_OTLP_ENDPOINT=await serve(collector),
    )
    async with httpx.AsyncClient(base_url=f"{server.url}/api", headers=OWNER, timeout=30) as client:
        await say(client, "Find a zebra")
        await client.get("/conversations?q=zebra")
    server.terminate()
    logs = (await server.communicate())[1]

    request = ExportTraceServiceRequest.FromString(exported["/v1/traces"])
    spans = [s for r in request.resource_spans for one in r.scope_spans for s in one.spans]
    *steps, turn = [span for span in spans if span.name.startswith("relay.")]
    assert [span.name for span in steps] == ["relay.model", "relay.call", "relay.model"]
    assert {span.parent_span_id for span in steps} == {turn.span_id}
    for kind in (b"turn", b"model", b"call"):
        assert b"relay.%s.duration" % kind in exported["/v1/metrics"]
    [call] = [line for line in map(json.loads, logs.splitlines()) if line["event"] == "call"]
    assert (call["user"], call["plugin"], call["status"]) == ("owner", "api", "ok")
    for output in (logs, *exported.values()):
        assert b"zebra" not in output and KEY.encode() not in output


async def test_the_record_tells_a_person_from_a_standing_permission(team):
    ada = await (await team())("ada")
    first = await say(ada, "!tasks add-task name=One")
    await ada.post(f"/approvals/{first['approval']['id']}", json={"approve": True, "always": True})
    await say(ada, "!tasks add-task name=Two\n!tasks list-tasks")
    await ada.delete(first["path"])
    newer, older = (await ada.get("/approvals")).json()
    assert (newer["consent"], older["consent"]) == ("standing permission", "person")
    assert (older["digest"], older["conversation"]) == (
        first["approval"]["digest"],
        first["path"][15:],
    )


async def test_a_slow_plugin_does_not_starve_another_on_its_host(serve):
    waiting, release = [], asyncio.Event()

    async def handler(request):
        if request.path == "/slow":
            waiting.append(request)
            await release.wait()
        return web.Response(text="ok")

    url = await serve(handler)
    async with Relay.load(
        manifest(url), manifest(url, plugin={"name": "slow"}, endpoint="/slow")
    ) as relay:
        slow = asyncio.gather(*(relay.execute("!slow go") for _ in range(200)))
        while len(waiting) < 64:
            await asyncio.sleep(0.01)
        assert ((await relay.execute("!api go")).status, len(waiting)) == ("ok", 64)
        release.set()
        assert {result.status for result in await slow} == {"ok"}
