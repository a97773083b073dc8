"""Puts the server together."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from secrets import token_urlsafe
from typing import TYPE_CHECKING, Any, Literal

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from relay.approval.consent import Approve
from relay.backends.app import App
from relay.errors import RelayError
from relay.files import home_folder
from relay.loader.settings import ByPlugin
from relay.models.model import Model, Progress
from relay.net.client import adapted
from relay.service.config import Config
from relay.service.host import Host
from relay.service.models import choose_model
from relay.service.tenants import Tenants
from relay.service.workspace import Workspace
from relay.store.key_files import kept_key
from relay.web import errors
from relay.web.dependencies import Problem, tenant_of
from relay.web.identity import Authenticate, Identities
from relay.web.middleware import Middleware
from relay.web.routes import (
    account,
    assets,
    assistants,
    conversations,
    drafts,
    gallery,
    memory,
    openai,
    plugins,
    repository,
    sign_ins,
)

if TYPE_CHECKING:
    import httpx

_STATIC = Path(__file__).parent / "static"


def create_app(
    *plugins: str | os.PathLike[str],
    model: Model | None = None,
    api_key: str | None = None,
    database: str | None = None,
    allow_hosts: Iterable[str] = (),
    server_names: Iterable[str] = (),
    calls: Literal["text", "native"] = "text",
    settings: ByPlugin | None = None,
    secrets: ByPlugin | None = None,
    authenticate: Authenticate | None = None,
    approve: Approve = None,
    transport: "httpx.AsyncBaseTransport | None" = None,
    apps: Mapping[str, App] | None = None,
) -> Starlette:
    """The server as an ASGI app. Its lifespan finishes cut-off turns and closes connections."""
    config = Config(
        plugins=[os.fspath(plugin) for plugin in plugins] or ["tasks"],
        database=database,
        allow_hosts=list(allow_hosts),
        server_names=list(server_names),
        calls=calls,
        settings={name: dict(values) for name, values in (settings or {}).items()},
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
    progress: Progress | None = None,
    *,
    host: Host | None = None,
    authenticate: Authenticate | None = None,
) -> FastAPI:
    def report(text: str, done: float | None) -> None:
        tenants.report(text, done)
        if progress:
            progress(text, done)

    tenants = Tenants(Workspace(config, host=host), model or choose_model(config, report))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(tenants.owner)
            if model is None and isinstance(tenants.model, AbstractAsyncContextManager):
                await stack.enter_async_context(tenants.model)
            stack.push_async_callback(tenants.close)
            await tenants.open()
            app.state.started = True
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
        # Its own spans and logs would carry queries, and with them searches and OAuth codes.
        telemetry={"tracing": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (RelayError, HTTPException, RequestValidationError), errors.handle
        ),
    )
    identities = Identities(key, tenants.installation, authenticate)
    app.state.tenants, app.state.identities, app.state.started = tenants, identities, False
    app.state.oidc = None
    if config.oidc:
        # Imported late: it is slow to load.
        from relay.web.oidc import Provider

        app.state.oidc = Provider(config.oidc)
    # The door checks the key. This only makes the OpenAPI document say so.
    described = [Depends(HTTPBearer(auto_error=False))]
    for module in (
        conversations,
        plugins,
        drafts,
        assets,
        account,
        sign_ins,
        assistants,
        gallery,
        memory,
    ):
        app.include_router(module.router, prefix="/api", responses=problems, dependencies=described)
    app.include_router(openai.router, prefix="/v1", dependencies=described)
    app.include_router(sign_ins.returns)
    app.include_router(repository.router, prefix="/repo")
    app.router.routes.append(Route("/mcp", _Mcp(), methods=["POST"]))
    app.get("/healthz")(health)
    app.get("/", include_in_schema=False)(page)
    app.mount("/static", StaticFiles(directory=_STATIC))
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

        await mcp.serve_request(tenant_of(scope).workspace, scope, receive, send)
