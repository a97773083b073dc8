"""Routes for the models that users pick, and that the owner adds."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints

from relay.formats.call_format import FormatName
from relay.models.apis import Api
from relay.service.config import ModelName, ModelSettings, Options, Prices, ServerAddress, Window
from relay.service.models.listing import ListedModel, discovered_model, listed_models
from relay.service.models.manager import Findings
from relay.web.bodies import Body, ShortText
from relay.web.dependencies import WorkspaceDep

router = APIRouter(tags=["models"])

Key = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]


class NewModel(Body):
    """As a table in `[models]`. It names no variable, so it can send no secret of the server."""

    name: ModelName
    model: ModelName | None = Field(default=None, description="Its server's name for it")
    api: Api = "openai"
    base_url: ServerAddress | None = None
    key: Key | None = Field(default=None, repr=False, description="Never sent back")
    window: Window | None = None
    calls: FormatName | None = None
    images: bool | None = None
    options: Options = {}
    price: Prices | None = None

    def settings(self) -> ModelSettings:
        return ModelSettings(**self.model_dump(exclude={"name", "key"}))


class OfferedModel(BaseModel):
    id: str
    title: str
    note: str
    suggested: str | None = Field(description="A model's name, if the owner may give another")


class FirstChoice(BaseModel):
    is_open: bool = Field(description="No model is set up, and this machine has some at hand")
    offers: list[OfferedModel] = Field(description="Empty for all but the owner")


class AcceptedOffer(Body):
    id: ShortText
    model: ModelName | None = None


class ModelList(BaseModel):
    models: list[ListedModel] = Field(description="The first is the default")
    may_add: bool
    of_assistants: dict[str, str] = Field(description="Assistants that bring their own model")


@router.get("/models")
async def list_pickable_models(workspace: WorkspaceDep) -> ModelList:
    return ModelList(
        models=await listed_models(workspace.models),
        may_add=workspace.model_manager.is_allowed,
        of_assistants=await workspace.models_of_assistants(),
    )


@router.post("/models", status_code=204)
async def add_model(body: NewModel, workspace: WorkspaceDep) -> None:
    await workspace.model_manager.add(body.name, body.settings(), body.key)


@router.get("/models/{name:path}")
async def discover_model(name: str, workspace: WorkspaceDep) -> ListedModel:
    """Asks the model's server about the model."""
    return await discovered_model(workspace.models, name)


@router.delete("/models/{name:path}", status_code=204)
async def remove_model(name: str, workspace: WorkspaceDep) -> None:
    await workspace.model_manager.remove(name)


@router.post("/models/test")
async def test_new_model(body: NewModel, workspace: WorkspaceDep) -> Findings:
    """Sends the model one short message, and stores nothing."""
    return await workspace.model_manager.test_new(body.name, body.settings(), body.key)


@router.post("/models/{name:path}/test")
async def test_model(name: str, workspace: WorkspaceDep) -> Findings:
    return await workspace.model_manager.test(name)


@router.get("/model-offers")
async def list_offers(workspace: WorkspaceDep) -> FirstChoice:
    manager = workspace.model_manager
    # A host application may have no owner, and its users would wait for ever.
    offers = [] if workspace.host.authenticates else await manager.offers()
    shown = [
        OfferedModel(
            id=one.id,
            title=one.title,
            note=one.note,
            suggested=one.settings.model if one.takes_name else None,
        )
        for one in offers
    ]
    return FirstChoice(is_open=bool(offers), offers=shown if manager.is_allowed else [])


@router.post("/model-offers", status_code=204)
async def accept_offer(body: AcceptedOffer, workspace: WorkspaceDep) -> None:
    """Tests the offered model, and adds it."""
    await workspace.model_manager.accept(body.id, body.model)
