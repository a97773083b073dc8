"""The task list's HTTP API.

It shows what suits a model: plaintext, one short block a task, the way to the next page, and
errors that say what to do instead.
"""

from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from relay.plugins.service_app import Clock, memory_of, now_of, service, source_of
from relay.plugins.tasks.due import due_text, parse_due
from relay.plugins.tasks.store import Task, Tasks
from relay.store.db.database import Database

_HEADINGS = {
    "today": "due today",
    "tomorrow": "due tomorrow",
    "week": "due within a week",
    "overdue": "overdue",
    "later": "due after today",
    "any": "on the list",
}


class TaskQuery(BaseModel):
    due: Literal["today", "tomorrow", "week", "overdue", "later", "any"] | None = None
    completed: bool = False
    limit: int = Field(5, ge=1, le=100)
    page: int = Field(1, ge=1, le=1_000_000)


class NewTask(BaseModel):
    name: str = Field(pattern=r"\S", max_length=500)
    due: str = Field("", max_length=100)


def create_app(database: Database | Path, clock: Clock = datetime.now) -> Starlette:
    routes = [
        Route("/tasks", list_tasks, methods=["GET"]),
        Route("/tasks", add_task, methods=["POST"]),
        Route("/tasks/open", open_tasks, methods=["GET"]),
        Route("/tasks/{id:int}/complete", complete_task, methods=["POST"]),
        Route("/tasks/{id:int}", delete_task, methods=["DELETE"]),
    ]
    return service(
        routes, database if isinstance(database, Database) else Database(database), clock
    )


async def list_tasks(request: Request) -> Response:
    asked = TaskQuery.model_validate(dict(request.query_params))
    tasks, now, skipped = _tasks(request), now_of(request), (asked.page - 1) * asked.limit
    due = asked.due or ("any" if asked.completed else "today")
    found, total = await tasks.page(
        due, now, done=asked.completed, limit=asked.limit, offset=skipped
    )
    # Said outright, because a small model does not work it out from the blocks.
    state = "completed" if asked.completed else _HEADINGS[due]
    heading = f"{total or 'No'} {'task is' if total == 1 else 'tasks are'} {state}"
    blocks = [heading + (":" if found else "."), *(_block(task, now) for task in found)]
    if (more := total - skipped - len(found)) > 0:
        blocks.append(f"{more} more: ask again with page={asked.page + 1}.")
    elif due == "today" and not asked.completed and (later := (await tasks.page("later", now))[1]):
        blocks.append(f"{later} more after today (due=later).")
    return PlainTextResponse("\n\n".join(blocks))


async def open_tasks(request: Request) -> Response:
    """JSON, as a step reads it and not a model."""
    found, _ = await _tasks(request).page("any", now_of(request), limit=None)
    return JSONResponse([{"id": task.id, "name": task.name} for task in found])


async def add_task(request: Request) -> Response:
    new, now = NewTask.model_validate_json(await request.body()), now_of(request)
    due = parse_due(new.due, now) if new.due.strip() else None
    task = await _tasks(request).add(" ".join(new.name.split()), due, source_of(request))
    return PlainTextResponse(f"Added.\n{_block(task, now)}", 201)


async def complete_task(request: Request) -> Response:
    task = await _existing(_tasks(request).complete, request)
    return PlainTextResponse(f"Completed.\n{_block(task, now_of(request))}")


async def delete_task(request: Request) -> Response:
    task = await _existing(_tasks(request).delete, request)
    return PlainTextResponse(f"Deleted task {task.id}: {task.name}")


async def _existing(change: Callable[[int], Awaitable[Task | None]], request: Request) -> Task:
    number = request.path_params["id"]
    if not (task := await change(number)):
        raise HTTPException(404, f"There is no task {number}. List the tasks to see their ids.")
    return task


def _block(task: Task, now: datetime) -> str:
    # Not "Completed: no", which a small model reads as completed.
    status = "completed" if task.done else "to do"
    due = due_text(task.due, now) if task.due else "no date"
    return f"Task {task.id}: {task.name}\nStatus: {status}\nDue: {due}"


def _tasks(request: Request) -> Tasks:
    return Tasks(memory_of(request))
