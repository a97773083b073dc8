"""Routes for looking through the server's repositories, and installing from them."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from relay.core.coordinates import Coordinates
from relay.core.errors import ConflictError, NotFoundError, RelayError
from relay.registry.index import Listing, Repository, newest
from relay.registry.reach import summary
from relay.web.shared import Body, Line, Space
from relay.workspace import repositories
from relay.workspace.installing import Plan
from relay.workspace.shelf import Stock

router = APIRouter(tags=["gallery"])


class Item(BaseModel):
    repository: str
    coordinates: str
    kind: Literal["plugin", "assistant"]
    description: str
    installed_as: str | None = None
    is_upgrade: bool = False


class Gallery(BaseModel):
    items: list[Item]
    problems: list[str]


class Wanted(Body):
    repository: Line
    coordinates: Line
    alias: Line = ""
    accept: Line = Field(
        default="", description="The `digest` that was shown. Without it, nothing is done."
    )


class Planned(BaseModel):
    name: str
    coordinates: str | None
    replaces: str | None
    summary: list[str]
    widens: list[str] = Field(description="If not empty, its secrets and permissions are dropped")


class Outcome(BaseModel):
    steps: list[Planned]
    digest: str


@router.get("/gallery")
async def browse(workspace: Space, q: Annotated[str, Query(max_length=500)] = "") -> Gallery:
    stock, gallery = await workspace.shelf.stock(), Gallery(items=[], problems=[])

    async def look(name: str, repository: Repository) -> None:
        try:
            found = newest(await repository.listings(), q)[:200]
            gallery.items += [_item(name, repository, one, stock) for one in found]
        except RelayError as error:
            gallery.problems.append(f"{name}: {error}")

    await asyncio.gather(*(look(*pair) for pair in repositories.configured(workspace).items()))
    gallery.items.sort(key=lambda item: (item.coordinates.lower(), item.repository))
    return gallery


@router.post("/gallery")
async def install(body: Wanted, workspace: Space) -> Outcome:
    """Say what installing or upgrading would do; with `accept`, do it."""
    if not (repository := repositories.configured(workspace).get(body.repository)):
        raise NotFoundError("The server has no such repository.")
    plan = await Plan.begin(workspace)
    await plan.add(repository, Coordinates.parse(body.coordinates), body.alias or None)
    await plan.complete(repository)
    plan.check()
    if body.accept == plan.digest:
        await plan.apply()
    elif body.accept:
        raise ConflictError("Something has changed since you looked; look again.")
    steps = [
        Planned(
            name=step.saved.name,
            coordinates=step.saved.origin.coordinates if step.saved.origin else None,
            replaces=step.replaces,
            summary=summary(step.manifest),
            widens=step.widens,
        )
        for step in plan.steps.values()
    ]
    return Outcome(steps=steps, digest=plan.digest)


def _item(name: str, repository: Repository, listing: Listing, stock: Stock) -> Item:
    item = Item(
        repository=name, **listing.model_dump(include={"coordinates", "kind", "description"})
    )
    for one in stock.plugins.values():
        if (origin := one.offer.origin) and origin.repository == repository.address:
            at = Coordinates.parse(origin.coordinates)
            if at.family == listing.at.family:
                item.installed_as = one.name
                is_newer = at.order <= listing.at.order and origin.sha256 != listing.sha256
                item.is_upgrade = is_newer and one.kind == "added"
    return item
