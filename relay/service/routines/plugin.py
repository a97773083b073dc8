"""The API of the `routines` plugin, through which a user makes a routine by asking for one."""

from collections.abc import Callable
from datetime import datetime
from urllib.parse import unquote

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from relay.names import OWNER
from relay.plugins.service_app import service
from relay.service.routines.definition import Routine
from relay.service.routines.manager import RoutineManager, RoutineStatus
from relay.store.db.database import Database


def create_app(database: Database, manager_of: Callable[[str], RoutineManager]) -> Starlette:
    def manager(request: Request) -> RoutineManager:
        return manager_of(unquote(request.headers.get("relay-user", OWNER)))

    async def list_routines(request: Request) -> Response:
        return JSONResponse([_brief(one) for one in await manager(request).all()])

    async def add(request: Request) -> Response:
        zone = request.headers.get("relay-time-zone")
        made = await manager(request).add(Routine(**await request.json(), zone=zone))
        # The address is a secret, so the model is not told it.
        hint = {"address": "The user can copy it from Routines."} if made.routine.webhook else {}
        return JSONResponse(_brief(made) | hint, 201)

    async def pause(request: Request) -> Response:
        changes = {"paused": (await request.json())["paused"]}
        return JSONResponse(
            _brief(await manager(request).change(request.path_params["id"], changes))
        )

    async def delete(request: Request) -> Response:
        await manager(request).delete(request.path_params["id"])
        return PlainTextResponse("Deleted.")

    routes = [
        Route("/routines", list_routines),
        Route("/routines", add, methods=["POST"]),
        Route("/routines/{id}", pause, methods=["PATCH"]),
        Route("/routines/{id}", delete, methods=["DELETE"]),
    ]
    return service(routes, database, datetime.now)


def _brief(status: RoutineStatus) -> dict[str, str]:
    facts = {"id": status.id, "name": status.routine.name, "when": status.when}
    facts |= {"next": f"{status.next[0]:%Y-%m-%d %H:%M}"} if status.next else {}
    return facts | ({"paused": status.paused} if status.paused else {})
