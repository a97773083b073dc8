"""What a repository holds, and where each file lies."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Protocol

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, field_validator

from relay.errors import ConflictError, NotFoundError, RelayError
from relay.manifest.coordinates import Coordinates
from relay.names import suggestion
from relay.text import listed

INDEX = "index.json"
FORMAT = 1


class Publication(BaseModel):
    model_config = ConfigDict(frozen=True)

    coordinates: str
    kind: Literal["plugin", "assistant"] = "plugin"
    description: str = ""
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    published: AwareDatetime

    @field_validator("coordinates")
    @classmethod
    def _whole(cls, text: str) -> str:
        if not Coordinates.parse(text).version:
            raise ValueError("needs a version")
        return text

    @cached_property
    def at(self) -> Coordinates:
        return Coordinates.parse(self.coordinates)

    @property
    def path(self) -> str:
        """Derived and never read, so an index cannot point outside its repository."""
        at = self.at
        if at.is_snapshot:
            # By content, so that replacing the index replaces the snapshot in one step.
            return f"snapshots/{at.group}/{at.name}/{at.version}/{self.sha256}.json"
        return f"releases/{at.group}/{at.name}/{at.version}.json"


class Index(BaseModel):
    format: int = FORMAT
    entries: list[Publication]


class Repository(Protocol):
    @property
    def address(self) -> str: ...

    async def listings(self) -> list[Publication]: ...

    async def fetch(self, path: str) -> bytes: ...

    async def publish(self, listing: Publication, data: bytes, publisher: str) -> None: ...


def read_index(data: bytes, address: str) -> list[Publication]:
    try:
        index = Index.model_validate_json(data)
    except (ValidationError, RelayError):
        raise RelayError(f"{address} has an {INDEX} that is not a repository's.") from None
    if index.format > FORMAT:
        raise RelayError(f"{address} was written by a newer Relay; upgrade this one.")
    return index.entries


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def resolve(wanted: Coordinates, listings: Sequence[Publication], address: str) -> Publication:
    """Without a version, the highest release."""
    family = sorted((o for o in listings if o.at.family == wanted.family), key=lambda o: o.at.order)
    if not family:
        others = sorted({f"{one.at.group}:{one.at.name}" for one in listings})
        advice = suggestion(f"{wanted.group}:{wanted.name}", others)
        raise NotFoundError(f"{address} has no {wanted}; {advice}")
    fitting = [
        o for o in family if wanted.accepts(o.at) and (wanted.version or not o.at.is_snapshot)
    ]
    if not fitting:
        missing = f"version {wanted.version}" if wanted.version else "release"
        versions = listed([one.at.version for one in reversed(family)])
        raise NotFoundError(f"{wanted.name} has no {missing} there; name one of: {versions}.")
    return fitting[-1]


def newest(listings: Sequence[Publication], words: str = "") -> list[Publication]:
    """For each family with all the words: its highest release, or else its highest snapshot."""
    ranked = sorted(listings, key=lambda one: (not one.at.is_snapshot, one.at.order))
    best = {one.at.family: one for one in ranked}
    return [
        one
        for _, one in sorted(best.items())
        if all(
            word in f"{one.coordinates} {one.description}".lower() for word in words.lower().split()
        )
    ]


def with_added(listings: Sequence[Publication], new: Publication) -> list[Publication]:
    same = [one for one in listings if new.at.accepts(one.at)]
    if same and not new.at.is_snapshot:
        raise ConflictError(
            f"{same[0].coordinates} is published already, and a release never changes. "
            "Raise its `version`."
        )
    return [*(one for one in listings if one not in same), new]


def without_old_snapshots(
    listings: Sequence[Publication], now: float, days: float
) -> list[Publication]:
    oldest = now - days * 86_400
    return [o for o in listings if not o.at.is_snapshot or o.published.timestamp() >= oldest]
