"""Routes for looking through the server's repositories, and installing from them."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from relay.errors import ConflictError, NotFoundError, RelayError
from relay.manifest.coordinates import Coordinates
from relay.registry.index import Publication, Repository, newest
from relay.service.install_plan import InstallPlan
from relay.service.plugins.plugin_set import PluginSet
from relay.web.bodies import Body, ShortText
from relay.web.dependencies import InstallationDep, WorkspaceDep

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


class InstallRequest(Body):
    repository: ShortText
    coordinates: ShortText
    alias: ShortText = ""
    accept: ShortText = Field(
        default="", description="The `digest` that was shown. Without it, nothing is done."
    )


class PlannedStep(BaseModel):
    name: str
    coordinates: str | None
    replaces: str | None
    summary: list[str]
    widens: list[str] = Field(description="If not empty, its secrets and permissions are dropped")


class InstallPreview(BaseModel):
    steps: list[PlannedStep]
    digest: str


@router.get("/gallery")
async def browse(
    workspace: WorkspaceDep,
    installation: InstallationDep,
    q: Annotated[str, Query(max_length=500)] = "",
) -> Gallery:
    plugins, gallery = await workspace.plugins.current(), Gallery(items=[], problems=[])

    async def look(name: str, repository: Repository) -> None:
        try:
            found = newest(await repository.listings(), q)[:200]
            gallery.items += [_item(name, repository, one, plugins) for one in found]
        except RelayError as error:
            gallery.problems.append(f"{name}: {error}")

    await asyncio.gather(*(look(*pair) for pair in installation.repositories.configured().items()))
    gallery.items.sort(key=lambda item: (item.coordinates.lower(), item.repository))
    return gallery


@router.post("/gallery")
async def install(
    body: InstallRequest, workspace: WorkspaceDep, installation: InstallationDep
) -> InstallPreview:
    """Say what installing or upgrading would do; with `accept`, do it."""
    if not (repository := installation.repositories.configured().get(body.repository)):
        raise NotFoundError("The server has no such repository.")
    plan = await InstallPlan.begin(workspace)
    await plan.add(repository, Coordinates.parse(body.coordinates), body.alias or None)
    await plan.complete(repository)
    plan.check()
    if body.accept == plan.digest:
        await plan.apply()
    elif body.accept:
        raise ConflictError("Something has changed since you looked; look again.")
    steps = [
        PlannedStep(
            name=step.saved.name,
            coordinates=step.saved.origin.coordinates if step.saved.origin else None,
            replaces=step.replaces,
            summary=plan.summary_of(step),
            widens=step.widens,
        )
        for step in plan.steps.values()
    ]
    return InstallPreview(steps=steps, digest=plan.digest)


def _item(name: str, repository: Repository, listing: Publication, plugins: PluginSet) -> Item:
    item = Item(
        repository=name, **listing.model_dump(include={"coordinates", "kind", "description"})
    )
    for one in plugins:
        if (origin := one.pin) and origin.repository == repository.address:
            at = Coordinates.parse(origin.coordinates)
            if at.family == listing.at.family:
                item.installed_as = one.name
                is_newer = at.order <= listing.at.order and origin.sha256 != listing.sha256
                item.is_upgrade = is_newer and one.kind == "added"
    return item
