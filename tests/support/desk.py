"""A small ticket service, with a manifest that uses steps and pages."""

import asyncio

from aiohttp import web

ID = {"name": "id", "type": "integer"}


def desk_manifest(url, *more):
    commands = [
        {
            "name": "list",
            "method": "GET",
            "endpoint": "/tickets",
            "args": [{"name": "page", "type": "integer"}],
            "pagination": {"type": "page", "argument": "page"},
        },
        {"name": "get", "method": "GET", "endpoint": "/tickets/{id}", "args": [ID]},
        {
            "name": "close",
            "method": "POST",
            "endpoint": "/tickets/{id}/close",
            "args": [ID, {"name": "reason"}],
        },
        {"name": "drop", "method": "DELETE", "endpoint": "/tickets/{id}", "args": [ID]},
        {
            "name": "create",
            "method": "POST",
            "endpoint": "/tickets",
            "args": [{"name": "title", "required": True}],
        },
        {"name": "people", "method": "GET", "endpoint": "/people"},
        {
            "name": "set",
            "hidden": True,
            "method": "PATCH",
            "endpoint": "/tickets/{id}",
            "args": [
                ID,
                {"name": "tags", "type": "array"},
                {"name": "owner", "type": "integer"},
                {"name": "title"},
            ],
        },
        {
            "name": "add-tag",
            "args": [{"name": "ticket"}, {"name": "tag"}],
            "steps": [
                {"as": "old", "call": "get", "with": {"id": "args.ticket"}},
                {"call": "set", "with": {"id": "args.ticket", "tags": "[old.tags, [args.tag]][]"}},
            ],
        },
        {
            "name": "assign",
            "args": [{"name": "ticket", "type": "integer"}, {"name": "to"}],
            "steps": [
                {"as": "people", "call": "people"},
                {
                    "call": "set",
                    "with": {"id": "args.ticket", "owner": "people[?name == args.to].id"},
                },
            ],
        },
        {
            "name": "file",
            "args": [{"name": "title"}, {"name": "tag"}],
            "steps": [
                {"as": "new", "call": "create", "with": {"title": "args.title"}},
                {"call": "set", "with": {"id": "new.id", "tags": "[args.tag]"}},
            ],
        },
    ]
    return {"name": "desk", "apiURL": url, "commands": [*commands, *more]}


class Desk:
    def __init__(self, count=40):
        self.tickets = {
            id: {"id": id, "title": f"Ticket {id}", "tags": ["old"] if id % 2 else [], "cost": 0.1}
            for id in range(1, count + 1)
        }
        names = ("red", "twin", "twin")
        self.people = [{"id": 10 + at, "name": name} for at, name in enumerate(names)]
        self.requests, self.broken = [], set()
        self.hold_at, self.held, self.release = None, asyncio.Event(), asyncio.Event()

    @property
    def writes(self):
        return [one for one in self.requests if not one.startswith("GET")]

    async def handle(self, request):
        line = f"{request.method} {request.path}"
        self.requests.append(line)
        body = await request.json() if request.can_read_body else {}
        if request.method != "GET" and len(self.writes) == self.hold_at:
            self.held.set()
            await self.release.wait()
        if line in self.broken:
            return web.json_response({"error": "locked"}, status=409)
        if line == "GET /people":
            return web.json_response(self.people)
        if line == "GET /tickets":
            start = (int(request.query.get("page", 1)) - 1) * 50
            page = list(self.tickets.values())[start : start + 50]
            return web.json_response(page, headers={"X-Total-Count": str(len(self.tickets))})
        if line == "POST /tickets":
            id = max(self.tickets) + 1
            self.tickets[id] = {"id": id, "tags": [], **body}
            return web.json_response(self.tickets[id], status=201)
        if not (ticket := self.tickets.get(int(request.path.split("/")[2]))):
            return web.json_response({"error": "no such ticket"}, status=404)
        ticket.update(body)
        return web.json_response(ticket)
