"""A stand-in for a model's server that notes what it is asked, and with which key."""

import json
from dataclasses import dataclass, field

from aiohttp import web

from tests.support import chat_server

USAGE = {
    "choices": [],
    "usage": {
        "prompt_tokens": 1200,
        "completion_tokens": 30,
        "prompt_tokens_details": {"cached_tokens": 1000},
    },
}


@dataclass
class ModelServer:
    """Gives its `replies`, and after them the name of the model that was asked."""

    replies: list = field(default_factory=list)
    ollama_has: list = field(default_factory=list)
    refusal: str | None = None
    url: str = ""
    bodies: list = field(default_factory=list)
    keys: set = field(default_factory=set)

    @property
    def asked(self):
        return [body["model"] for body in self.bodies]

    async def handle(self, request):
        if key := request.headers.get("Authorization"):
            self.keys.add(key.removeprefix("Bearer "))
        if request.path == "/api/tags" and self.ollama_has:
            return web.json_response({"models": [{"name": n, "model": n} for n in self.ollama_has]})
        if not request.path.endswith("/chat/completions"):
            raise web.HTTPNotFound
        self.bodies.append(body := await request.json())
        if self.refusal:
            return web.json_response({"error": {"message": self.refusal}}, status=400)
        reply = self.replies.pop(0) if self.replies else [f"I am {body['model']}.", USAGE]
        return await chat_server(reply)(request)


def two_models(server):
    """The text of a `relay.toml`."""
    return f"""
[models.quick]
model = "quick-1"
base_url = {json.dumps(server.url)}

[models.smart]
model = "smart-1"
base_url = {json.dumps(server.url)}
calls = "native"
images = true
price = {{input = 3, output = 15, cached = 0.3}}
options = {{temperature = 0.2}}
"""
