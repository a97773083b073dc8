"""Routes for signing in, and for standing permissions."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from relay.models import local
from relay.web.door import SESSION_SECONDS, cookie_name
from relay.web.shared import Runner, Space

router = APIRouter(tags=["account"])


class Session(BaseModel):
    model: str
    model_is_small: bool


class Standing(BaseModel):
    id: str
    text: str
    destination: str


@router.post("/session", status_code=204)
async def sign_in(request: Request, response: Response) -> None:
    """Trade the key for a cookie that the page's scripts cannot read."""
    response.set_cookie(
        cookie_name(request),
        request.app.state.lock.session(),
        max_age=SESSION_SECONDS,
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="strict",
    )


@router.get("/session")
async def get_session(turns: Runner) -> Session:
    name = str(getattr(turns.model, "name", "model"))
    return Session(model=name.rpartition("/")[2], model_is_small=name == local.DEFAULT)


@router.delete("/session", status_code=204)
async def sign_out(request: Request, response: Response) -> None:
    response.delete_cookie(cookie_name(request))


@router.get("/permissions")
async def list_permissions(workspace: Space) -> list[Standing]:
    held = await workspace.permissions.all()
    return [Standing(id=key, text=str(p), destination=p.destination) for key, p in held.items()]


@router.delete("/permissions/{id}", status_code=204)
async def withdraw_permission(id: str, workspace: Space) -> None:
    await workspace.permissions.withdraw(id)
