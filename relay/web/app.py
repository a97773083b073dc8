"""Puts the server together."""

import os
import secrets
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from relay import loading
from relay.config import Config, choose_model
from relay.core.errors import ConflictError, NotFoundError, RelayError
from relay.models.local import Progress
from relay.models.model import Model
from relay.store.keys import kept_key
from relay.web import account, assets, conversations, drafts, plugins
from relay.web.door import Door, Lock
from relay.web.shared import Problem
from relay.workspace.turns import Turns
from relay.workspace.workspace import Workspace

_STATIC = Path(__file__).parent / "static"


def create_app(
    *plugins: str | os.PathLike[str],
    model: Model | None = None,
    api_key: str | None = None,
    database: str | None = None,
    allow_hosts: Iterable[str] = (),
    server_names: Iterable[str] = (),
) -> ASGIApp:
    """The web chat as an ASGI app. Its lifespan finishes cut-off turns and closes connections."""
    config = Config(
        plugins=[os.fspath(plugin) for plugin in plugins] or ["tasks"],
        database=database,
        allow_hosts=list(allow_hosts),
        server_names=list(server_names),
    )
    return build_app(config, api_key or owner_key(), model)


def owner_key() -> str:
    path = loading.home_folder(os.environ) / "owner.key"
    return os.environ.get("RELAY_API_KEY", "").strip() or kept_key(path, secrets.token_urlsafe)


def build_app(
    config: Config, key: str, model: Model | None = None, progress: Progress | None = None
) -> FastAPI:
    def report(text: str, done: float | None) -> None:
        turns.report(text, done)
        if progress:
            progress(text, done)

    workspace, lock = Workspace(config), Lock(key)
    turns = Turns(workspace, model or choose_model(config, report))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(workspace)
            if model is None and isinstance(turns.model, AbstractAsyncContextManager):
                await stack.enter_async_context(turns.model)
            stack.push_async_callback(turns.close)
            await turns.recover()
            yield

    problems: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": Problem, "description": "Refused"}
    }
    app = FastAPI(
        title="Relay",
        version=version("bang-relay"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (RelayError, HTTPException, RequestValidationError), _refused
        ),
    )
    app.state.workspace, app.state.turns, app.state.lock = workspace, turns, lock
    # The door checks the key. This only makes the OpenAPI document say so.
    described = [Depends(HTTPBearer(auto_error=False))]
    for module in (conversations, plugins, drafts, assets, account):
        app.include_router(module.router, prefix="/api", responses=problems, dependencies=described)
    app.get("/healthz")(health)
    app.get("/", include_in_schema=False)(page)
    app.mount("/static", StaticFiles(directory=_STATIC))
    names = [name.lower() for name in (config.host, *config.server_names)]
    app.add_middleware(Door, lock=lock, hosts=names, limits=config.limits)
    return app


async def health() -> dict[str, str]:
    return {"status": "ok"}


async def page() -> FileResponse:
    return FileResponse(_STATIC / "index.html")


async def _refused(request: Request, error: Exception) -> JSONResponse:
    status, text, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, text, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        # Without the values, which may be secrets.
        lines = [f"{'.'.join(map(str, e['loc']))[:200]}: {e['msg']}." for e in error.errors()[:10]]
        if request.method != "GET" and "json" not in request.headers.get("content-type", ""):
            lines.append("Send JSON, with `Content-Type: application/json`.")
        status, text = 422, "\n".join(lines)
    elif isinstance(error, NotFoundError | ConflictError):
        status = 404 if isinstance(error, NotFoundError) else 409
    return JSONResponse({"error": text.encode(errors="replace").decode()}, status, headers)
