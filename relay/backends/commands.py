"""The backend of `!commands search`, which finds commands that the prompt has no room for."""

import asyncio

from relay.backends.backend import Backend, Plan
from relay.calls.usage import described
from relay.replies.output import Output


class CommandsBackend(Backend):
    is_outside = False

    async def run(self, plan: Plan) -> Output:
        query, limit = plan.values["query"], plan.values["limit"]
        found = await asyncio.to_thread(self.resources.search.find, query, limit)
        return Output("ok", described(found, plan.budget) or "No command matches. Try other words.")
