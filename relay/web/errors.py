"""Errors as HTTP replies: in OpenAI's shape under `/v1`, and as `{error}` elsewhere."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Scope

from relay.errors import ConflictError, ForbiddenError, NotFoundError, UnavailableError
from relay.store.db.guard import RemovedError
from relay.text import encodable

_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
_STATUSES = {
    RemovedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    UnavailableError: 503,
}


def own_path(scope: Scope) -> str:
    """Without the prefix that the app is mounted under."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def refusal(
    scope: Scope, status: int, text: str, headers: Mapping[str, str] | None = None
) -> Response:
    text = encodable(text)
    if own_path(scope).startswith(("/oidc/", "/oauth/")):
        return PlainTextResponse(text, status, headers)  # A person reads it, in their browser.
    if not own_path(scope).startswith("/v1/"):
        return JSONResponse({"error": text}, status, headers)
    status = 400 if status == 422 else status
    return JSONResponse(openai_error(status, text, _CODES.get(status)), status, headers)


def openai_error(status: int, text: str, code: str | None) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": text, "type": kind, "param": None, "code": code}}


def error_event(error: Exception) -> str:
    """The end of a stream under `/v1`, whose status has been sent already."""
    status = status_of(error)
    return f"data: {json.dumps(openai_error(status, str(error), _CODES.get(status)))}\n\n"


def status_of(error: Exception) -> int:
    return next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400)


async def handle(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(request.scope, error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        # Without the values, which may be secrets.
        lines = [f"{'.'.join(map(str, e['loc']))[:200]}: {e['msg']}." for e in error.errors()[:10]]
        if request.method != "GET" and "json" not in request.headers.get("content-type", ""):
            lines.append("Send JSON, with `Content-Type: application/json`.")
        return refusal(request.scope, 422, "\n".join(lines))
    status = status_of(error)
    return refusal(request.scope, status, str(error), {"Retry-After": "1"} if status == 503 else {})


class Problem(BaseModel):
    error: str
