"""The backend for an assistant on this relay."""

from collections.abc import AsyncGenerator

from relay.backends.assistant.inner_turn import Asker, AssistantBackend
from relay.backends.backend import Plan
from relay.conversation.conversation import Conversation


class LocalAssistantBackend(AssistantBackend):
    is_outside = False

    async def check(self, plan: Plan) -> str | None:
        if not plan.asker and not plan.caller.delegates:
            return f"{plan.call.plugin} needs a model, so ask it in a chat."
        return await super().check(plan)

    def follow(self, plan: Plan, asker: Asker, inner: Conversation) -> AsyncGenerator[object]:
        return asker.run_turn(plan.call.plugin, inner)
