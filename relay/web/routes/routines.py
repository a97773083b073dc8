"""Routes for routines, their runs and their webhooks."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from relay.service.routines.definition import Routine
from relay.service.routines.manager import RoutineManager, RoutineStatus
from relay.service.routines.schedule import in_words, next_times
from relay.service.routines.webhooks import TooManyDeliveriesError
from relay.store.conversations import time_zone
from relay.store.routines.runs import RoutineRun
from relay.web.bodies import ShortText
from relay.web.dependencies import InstallationDep, WorkspaceDep
from relay.web.errors import refusal
from relay.web.identity import page_of

router = APIRouter(tags=["routines"])
hooks = APIRouter(tags=["routines"])
_Word = Annotated[str, Query(max_length=200)]


async def _manager(installation: InstallationDep, workspace: WorkspaceDep) -> RoutineManager:
    return installation.routines(workspace.user)


_Routines = Annotated[RoutineManager, Depends(_manager)]


class NewRoutine(Routine):
    signing_secret: ShortText | None = Field(
        default=None, description="Deliveries must then carry their HMAC-SHA256 with it"
    )


class RoutineEdit(NewRoutine):
    """Only the fields that are given change."""

    paused: bool = False


class RoutineInfo(Routine):
    id: str
    when: str
    next: list[datetime]
    paused: bool
    paused_because: str | None
    webhook_url: str | None
    signed: bool


class RunInfo(BaseModel):
    id: str = Field(description="Also that of its conversation, once it has begun")
    routine: str
    time: float
    status: Literal["waiting", "running", "paused", "done", "failed"]
    unread: bool
    problem: str | None


class ScheduleInfo(BaseModel):
    when: str
    next: list[datetime]


@router.post("/routines")
async def add_routine(body: NewRoutine, routines: _Routines, request: Request) -> RoutineInfo:
    routine = Routine(**body.model_dump(exclude={"signing_secret"}))
    return _info(await routines.add(routine, body.signing_secret), request)


@router.get("/routines")
async def list_routines(routines: _Routines, request: Request) -> list[RoutineInfo]:
    return [_info(one, request) for one in await routines.all()]


@router.get("/routines/{id}")
async def get_routine(id: str, routines: _Routines, request: Request) -> RoutineInfo:
    return _info(await routines.get(id), request)


@router.patch("/routines/{id}")
async def edit_routine(
    id: str, body: RoutineEdit, routines: _Routines, request: Request
) -> RoutineInfo:
    return _info(await routines.change(id, body.model_dump(exclude_unset=True)), request)


@router.delete("/routines/{id}", status_code=204)
async def delete_routine(id: str, routines: _Routines) -> None:
    await routines.delete(id)


@router.post("/routines/{id}/webhook")
async def replace_webhook(id: str, routines: _Routines, request: Request) -> RoutineInfo:
    """Gives the webhook a new address. The old one stops working."""
    return _info(await routines.replace_address(id), request)


@router.post("/routines/{id}/run", status_code=202)
async def run_routine(id: str, routines: _Routines) -> dict[str, str]:
    return {"id": await routines.run_now(id)}


@router.get("/routines/{id}/runs")
async def list_runs(
    id: str, routines: _Routines, limit: Annotated[int, Query(ge=1, le=1000)] = 20
) -> list[RunInfo]:
    return [_run_info(run) for run in await routines.history(id, limit)]


@router.get("/runs")
async def list_open_runs(routines: _Routines, workspace: WorkspaceDep) -> list[RunInfo]:
    """Those that are unread, or wait for approval."""
    return [_run_info(run) for run in await routines.runs.to_notice(workspace.user)]


@router.post("/runs/{id}/read", status_code=204)
async def mark_run_read(id: str, routines: _Routines, workspace: WorkspaceDep) -> None:
    await routines.runs.mark_read(workspace.user, id)


@router.get("/schedule")
async def describe_schedule(cron: _Word, routines: _Routines, zone: _Word = "") -> ScheduleInfo:
    times = next_times(cron, time_zone(zone or await routines.usual_zone()), datetime.now(UTC), 3)
    return ScheduleInfo(when=in_words(cron), next=times)


@hooks.post("/hooks/{token}", status_code=202)
async def deliver(token: str, request: Request, installation: InstallationDep) -> Response:
    """A delivery id that was seen before gets 200, and starts nothing."""
    routine = await installation.webhooks.routine_at(token)
    try:
        id, is_new = await installation.webhooks.deliver(
            routine, request.headers, await request.body()
        )
    except TooManyDeliveriesError as error:
        return refusal(request.scope, 429, str(error), {"Retry-After": str(error.wait)})
    return JSONResponse({"id": id}, 202 if is_new else 200)


def _info(status: RoutineStatus, request: Request) -> RoutineInfo:
    return RoutineInfo(
        **status.routine.model_dump(),
        id=status.id,
        when=status.when,
        next=status.next,
        paused=status.paused is not None,
        paused_because=status.paused,
        webhook_url=status.token and f"{page_of(request)}/hooks/{status.token}",
        signed=status.is_signed,
    )


def _run_info(run: RoutineRun) -> RunInfo:
    status = {"new": "waiting", "queued": "waiting", "sending": "running"}.get(run.state, run.state)
    facts = {"id": run.id, "routine": run.routine, "unread": run.unread, "problem": run.problem}
    return RunInfo.model_validate({**facts, "time": run.made, "status": status})
