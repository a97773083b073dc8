"""What all stand-ins share: a script of replies, a key, and refusals."""

import json
from dataclasses import dataclass

from aiohttp import web

KEY = "sk-stand-in-0123456789abcdef"
THOUGHT = "Let me think."
PROMPT, CACHED, COMPLETION = 100, 60, 20


@dataclass(frozen=True)
class Says:
    """One reply. `calls` are pairs of a tool's name and its arguments."""

    text: str = ""
    calls: tuple = ()
    ending: str | None = None
    """The protocol's word for it, if it is not the usual one. `drop` just ends the stream."""


class RefusalError(Exception):
    def __init__(self, message, status=400, **fields):
        self.message, self.status, self.fields = message, status, fields


def require(condition, message, status=400):
    if not condition:
        raise RefusalError(message, status)


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


class StandIn:
    """A reply is a `Says`, its text, or a `RefusalError`."""

    api = model = path = None
    version = ""
    key_header, key_prefix = "Authorization", "Bearer "
    names_events = False

    def __init__(self, *replies):
        self.replies = [Says(reply) if isinstance(reply, str) else reply for reply in replies]
        self.requests, self.refusals = [], []
        self.issued = {}
        """What must come back with a call, by the call's id."""

    async def handle(self, request):
        if request.method == "GET" or not request.path.endswith(self.path):
            raise web.HTTPNotFound
        self.requests.append(body := await request.json())
        try:
            key = request.headers.get(self.key_header)
            require(key == self.key_prefix + KEY, f"Incorrect API key: {key}", 401)
            require("provider_state" not in json.dumps(body), "Unknown field provider_state")
            require("details" not in body, "Unknown field details")
            self.check(body)
            if isinstance(reply := self.replies.pop(0), RefusalError):
                raise reply
        except RefusalError as refusal:
            self.refusals.append(refusal.message)
            return web.json_response(self.error(refusal), status=refusal.status)
        text = "".join(map(self._line, self.events(reply, body)))
        return web.Response(text=text, content_type="text/event-stream")

    def error(self, refusal):
        error = {"message": refusal.message, "type": "invalid_request_error", **refusal.fields}
        return {"error": error}

    def _line(self, event):
        name = f"event: {event['type']}\n" if self.names_events else ""
        data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
        return f"{name}data: {data}\n\n"
