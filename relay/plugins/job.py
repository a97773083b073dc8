"""What a plugin is handed, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from relay.core.assets import Asset, Provenance
from relay.core.calls import Call, Caller, Consent, Request, Status
from relay.core.catalog import Entry
from relay.core.plugin import Plugin


@dataclass(frozen=True)
class Job:
    """A call that is valid and may run."""

    plugin: Plugin
    entry: Entry
    call: Call
    values: Mapping[str, Any]
    request: Request
    caller: Caller
    budget: int
    carried: tuple[Provenance, ...]
    """Where the assets in its arguments came from."""


@dataclass(frozen=True)
class Output:
    status: Status
    text: str
    whole: Asset | None = None
    """The content behind `text`, kept if that has to be cut."""
    files: Sequence[Asset] = ()
    """Kept in any case."""
    notes: Sequence[str] = ()
    """They follow the text, and no cut removes them."""


class Runner(Protocol):
    async def run(self, job: Job) -> Output: ...


class Oversight(Protocol):
    async def admit(self, job: Job, consent: Consent | None) -> str | None:
        """The last word before a job runs: None, or why it may not."""
