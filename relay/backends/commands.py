"""The backend of `!commands search`, which finds commands that the prompt has no room for."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from relay.backends.backend import Plan
from relay.calls.usage import described
from relay.manifest.catalog import CatalogEntry
from relay.replies.output import Output


@dataclass(frozen=True)
class CommandSearch:
    find: Callable[[str, int], list[CatalogEntry]]

    async def run(self, job: Plan) -> Output:
        found = await asyncio.to_thread(self.find, job.values["query"], job.values["limit"])
        return Output("ok", described(found, job.budget) or "No command matches. Try other words.")
