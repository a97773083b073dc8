"""Errors as HTTP replies: in OpenAI's shape under `/v1`, and as `{error}` elsewhere."""

import html
import json
from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import Scope

from relay.errors import ConflictError, ForbiddenError, NotFoundError, UnavailableError
from relay.store.db.guard import RemovedError
from relay.text import encodable
from relay.wording import field_problem

_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
_STATUSES = {
    RemovedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    UnavailableError: 503,
}
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Not signed in · Relay</title>
<link rel="icon" href="{home}static/icon.svg">
<link rel="stylesheet" href="{home}static/base.css">
<main id="sign-in">
  <img src="{home}static/icon.svg" alt="" width="44" height="44">
  <h1>The sign-in did not work</h1>
  <p>{text}</p>
  <a class="button" href="{home}">Back to Relay</a>
</main>
</html>
"""


def own_path(scope: Scope) -> str:
    """Without the prefix that the app is mounted under."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def refusal(
    scope: Scope, status: int, text: str, headers: Mapping[str, str] | None = None
) -> Response:
    text = encodable(text)
    if own_path(scope).startswith(("/oidc/", "/oauth/")):
        # A person reads it, in their browser. The link is relative, as a proxy may add a prefix.
        home = "../" * (own_path(scope).count("/") - 1)
        return HTMLResponse(_PAGE.format(home=home, text=html.escape(text)), status, headers)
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
        lines = [_invalid(one) for one in error.errors()[:10]]
        if request.method != "GET" and "json" not in request.headers.get("content-type", ""):
            lines.append("Send JSON, with `Content-Type: application/json`.")
        return refusal(request.scope, 422, "\n".join(lines))
    status = status_of(error)
    return refusal(request.scope, status, str(error), {"Retry-After": "1"} if status == 503 else {})


def _invalid(error: Mapping[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return "The request is not valid JSON."
    # The first part only says whether the field is in the body or the query.
    field = ".".join(map(str, error["loc"][1:]))[:200]
    return field_problem(f"`{field}`" if field else "The request's body", error)


class Problem(BaseModel):
    error: str
