"""Puts the server together."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from secrets import token_urlsafe
from typing import TYPE_CHECKING, Any

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from relay.approval.consent import Approve
from relay.backends.backend import App
from relay.errors import RelayError
from relay.extras import distribution
from relay.files import home_folder
from relay.formats.call_format import FormatName
from relay.loader.certificates import Certificates, check_transport
from relay.loader.settings import ByPlugin
from relay.models.model import Model, Progress
from relay.net.client import adapted
from relay.service.config import Config
from relay.service.host import Host
from relay.service.installation import Installation
from relay.store.key_files import kept_key
from relay.web import errors
from relay.web.dependencies import workspace_of
from relay.web.errors import Problem
from relay.web.identity import Authenticate, Identities
from relay.web.middleware import Middleware
from relay.web.removals import WhileAccountExists
from relay.web.routes import (
    account,
    assets,
    assistants,
    conversations,
    drafts,
    gallery,
    memory,
    models,
    openai,
    plugins,
    repository,
    routines,
    sign_ins,
    stream,
    tools,
)
from relay.wording import for_page

if TYPE_CHECKING:
    import httpx

_API = (
    conversations,
    stream,
    plugins,
    drafts,
    assets,
    account,
    sign_ins,
    tools,
    assistants,
    gallery,
    memory,
    models,
    routines,
)
_STATIC = Path(__file__).parent / "static"


def create_app(
    *plugins: str | os.PathLike[str],
    model: Model | None = None,
    api_key: str | None = None,
    database: str | None = None,
    allow_hosts: Iterable[str] = (),
    server_names: Iterable[str] = (),
    calls: FormatName | None = None,
    settings: ByPlugin | None = None,
    secrets: ByPlugin | None = None,
    certificates: Certificates | None = None,
    authenticate: Authenticate | None = None,
    approve: Approve = None,
    transport: "httpx.AsyncBaseTransport | None" = None,
    apps: Mapping[str, App] | None = None,
) -> Starlette:
    """The server as an ASGI app. Its lifespan finishes cut-off turns and closes connections."""
    check_transport(certificates, transport)
    config = Config(
        plugins=[os.fspath(plugin) for plugin in plugins] or ["tasks"],
        database=database,
        allow_hosts=list(allow_hosts),
        server_names=list(server_names),
        calls=calls,
        settings={name: dict(values) for name, values in (settings or {}).items()},
        certificates={name: os.fspath(file) for name, file in (certificates or {}).items()},
    )
    own_transport = adapted(transport) if transport else None
    host = Host(secrets or {}, approve, own_transport, apps or {}, authenticate is not None)
    key = token_urlsafe() if authenticate else api_key or owner_key()
    return build_app(config, key, model, host=host, authenticate=authenticate)


def owner_key() -> str:
    path = home_folder(os.environ) / "owner.key"
    return os.environ.get("RELAY_API_KEY", "").strip() or kept_key(path, token_urlsafe)


def build_app(
    config: Config,
    key: str,
    model: Model | None = None,
    progress: Progress = lambda *_: None,
    *,
    host: Host | None = None,
    authenticate: Authenticate | None = None,
) -> FastAPI:
    installation = Installation(config, host, model, progress)
    _ = installation.models.usual  # A fault in the model's options is raised now.

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with installation:
            with for_page():  # Its background work is shown there too.
                await installation.start()
            app.state.started = True
            yield

    problems: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": Problem, "description": "Refused"}
    }
    app = FastAPI(
        title="Relay",
        version=distribution()[1],
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        # Its own spans and logs would carry queries, and with them searches and OAuth codes.
        telemetry={"tracing": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (RelayError, HTTPException, RequestValidationError), errors.handle
        ),
    )
    identities = Identities(key, installation, authenticate)
    app.state.installation, app.state.identities = installation, identities
    app.state.started, app.state.oidc = False, None
    if config.oidc:
        # Imported late: it is slow to load.
        from relay.web.oidc import Provider

        app.state.oidc = Provider(config.oidc)
    # The middleware checks the key. This only makes the OpenAPI document say so.
    described = [Depends(HTTPBearer(auto_error=False))]
    for module in _API:
        app.include_router(module.router, prefix="/api", responses=problems, dependencies=described)
    app.include_router(openai.router, prefix="/v1", dependencies=described)
    app.include_router(sign_ins.returns)
    app.include_router(routines.hooks)
    app.include_router(repository.router, prefix="/repo")
    app.router.routes.append(Route("/mcp", _Mcp(), methods=["POST"]))
    app.get("/healthz")(health)
    app.get("/", include_in_schema=False)(page)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_middleware(WhileAccountExists, removals=installation.removals)
    app.add_middleware(Middleware, identities=identities, config=config)
    return app


async def health() -> dict[str, str]:
    return {"status": "ok"}


async def page() -> FileResponse:
    return FileResponse(_STATIC / "index.html")


class _Mcp:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Imported late: it is slow to load, and many servers never speak it.
        from relay.protocols import mcp

        await mcp.serve_request(workspace_of(Request(scope)), scope, receive, send)
