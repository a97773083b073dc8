"""What users are told of the models that they may pick. It holds no key and no address."""

from dataclasses import dataclass
from pathlib import PurePath

from relay.errors import NotFoundError, RelayError
from relay.models import local
from relay.models.model import Profile, discovered_profile, name_of, profile_of
from relay.service.models.catalog import Models
from relay.service.models.opening import is_local


@dataclass(frozen=True)
class ListedModel:
    name: str
    label: str
    calls: str
    window: int
    sees_images: bool
    is_local: bool
    is_built_in: bool
    is_added: bool
    problem: str | None
    """Why it cannot be used."""


async def listed_models(models: Models) -> list[ListedModel]:
    """The usual one first. No model's server is asked anything."""
    await models.refresh()
    return [_listed(models, name) for name in models.names]


async def discovered_model(models: Models, name: str) -> ListedModel:
    """With what its server tells about it."""
    await models.refresh()
    if name not in models.names:
        raise NotFoundError("There is no such model.")
    await discovered_profile(models.named(name))
    return _listed(models, name)


def _listed(models: Models, name: str) -> ListedModel:
    entry = models.entry(name)
    problem: str | None
    try:
        model = models.named(name)
    except RelayError as error:
        profile, calls, own_name, problem = Profile(), entry.settings.calls, None, str(error)
    else:
        profile, calls, own_name = profile_of(model), models.calls_for(model), name_of(model)
        problem = None
    return ListedModel(
        name=name,
        label=PurePath(own_name).name if own_name and is_local(name) else name,
        calls=calls or profile.calls,
        window=profile.window,
        sees_images=profile.sees_images,
        is_local=entry.is_local,
        is_built_in=own_name == local.DEFAULT,
        is_added=entry.source == "added",
        problem=problem,
    )
