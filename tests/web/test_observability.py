"""What an operator can see."""

import json

from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support import KEY, chat_server, manifest
from tests.support.routes import client_of, say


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
        fresh=True,
        RELAY_API__TOKEN="zebra-token",
        OTEL_EXPORTER_OTLP_ENDPOINT=await serve(collector),
    )
    async with client_of(server) as client:
        await say(client, "Find a zebra")
        await client.get("/conversations?q=zebra")
    server.terminate()
    logs = (await server.finish()).err.encode()

    request = ExportTraceServiceRequest.FromString(exported["/v1/traces"])
    spans = [s for r in request.resource_spans for one in r.scope_spans for s in one.spans]
    *steps, turn = [span for span in spans if span.name.startswith("relay.")]
    assert [span.name for span in steps] == ["relay.model", "relay.call", "relay.model"]
    assert {span.parent_span_id for span in steps} == {turn.span_id}
    for kind in (b"turn", b"model", b"call"):
        assert b"relay.%s.duration" % kind in exported["/v1/metrics"]
    [call] = [line for line in map(json.loads, logs.splitlines()) if line["event"] == "call"]
    assert call["user"] == "owner"
    assert call["plugin"] == "api"
    assert call["status"] == "ok"
    for output in (logs, *exported.values()):
        assert b"zebra" not in output
        assert KEY.encode() not in output


async def test_the_record_tells_a_person_from_a_standing_permission(team):
    ada = await (await team())("ada")
    first = await say(ada, "!tasks add-task name=One")
    await ada.post(f"/approvals/{first['approval']['id']}", json={"approve": True, "always": True})
    await say(ada, "!tasks add-task name=Two\n!tasks list-tasks")
    await ada.delete(first["path"])
    newer, older = (await ada.get("/approvals")).json()
    assert newer["consent"] == "standing permission"
    assert older["consent"] == "person"
    assert older["digest"] == first["approval"]["digest"]
    assert older["conversation"] == first["path"][15:]
