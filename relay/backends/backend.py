"""What a plugin is handed, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from relay.approval.consent import Consent
from relay.assets import Provenance
from relay.calls.call import Call, Caller
from relay.calls.request import Request
from relay.manifest.catalog import CatalogEntry
from relay.manifest.plugin import Plugin
from relay.replies.output import Output


@dataclass(frozen=True)
class Plan:
    """A call that is valid and may run."""

    plugin: Plugin
    entry: CatalogEntry
    call: Call
    values: Mapping[str, Any]
    request: Request
    caller: Caller
    budget: int
    carried: tuple[Provenance, ...]
    """Where the assets in its arguments came from."""


class Runner(Protocol):
    async def run(self, job: Plan) -> Output: ...


class Admission(Protocol):
    async def admit(self, job: Plan, consent: Consent | None) -> str | None:
        """The last word before a job runs: None, or why it may not."""
