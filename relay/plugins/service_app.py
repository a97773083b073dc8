"""What the bundled services share: who is calling, and errors in plain text."""

from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from relay.errors import NotFoundError, RelayError, UnavailableError
from relay.memory import Memory
from relay.memory.entry import Source
from relay.names import OWNER
from relay.store.db.database import Database
from relay.wording import field_problem

Clock = Callable[[tzinfo], datetime]


def service(routes: Sequence[Route], database: Database, clock: Clock) -> Starlette:
    app = Starlette(routes=routes, exception_handlers={ValueError: _refuse, RelayError: _refuse})
    app.state.database, app.state.clock = database, clock
    return app


def memory_of(request: Request) -> Memory:
    user = unquote(request.headers.get("relay-user", OWNER))
    return Memory(request.app.state.database, user)


def source_of(request: Request) -> Source:
    return "assistant" if request.headers.get("relay-source") == "assistant" else "user"


def now_of(request: Request) -> datetime:
    name = request.headers.get("relay-time-zone")
    try:
        now: datetime = request.app.state.clock(ZoneInfo(name) if name else tzlocal.get_localzone())
    except ZoneInfoNotFoundError:
        raise ValueError(f"`{name}` is not a time zone such as Europe/Paris.") from None
    return now


def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        lines = (field_problem(".".join(map(str, e["loc"])) or "body", e) for e in error.errors())
        return PlainTextResponse("\n".join(lines), 400)
    statuses: dict[type, int] = {NotFoundError: 404, UnavailableError: 500}
    return PlainTextResponse(str(error), statuses.get(type(error), 400))
