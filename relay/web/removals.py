"""Ends a request when the account that made it is removed."""

from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from relay.errors import UnavailableError
from relay.service.removals import Removals
from relay.store.db.guard import RemovedError
from relay.web.errors import error_event, own_path, refusal, status_of


@dataclass(frozen=True)
class WhileAccountExists:
    app: ASGIApp
    removals: Removals

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (visitor := scope.get("relay.visitor")):
            await self.app(scope, receive, send)
            return
        has_begun = has_ended = False

        async def send_and_note(message: Message) -> None:
            nonlocal has_begun, has_ended
            await send(message)
            has_begun = True
            has_ended = message["type"] == "http.response.body" and not message.get("more_body")

        try:
            async with self.removals.acting_for(visitor.user):
                await self.app(scope, receive, send_and_note)
        except (RemovedError, UnavailableError) as error:
            if not has_begun:
                await refusal(scope, status_of(error), str(error))(scope, receive, send)
            elif not has_ended:
                # An OpenAI client would take a stream that merely ends for a whole answer.
                last = error_event(error) if own_path(scope).startswith("/v1/") else ""
                await send({"type": "http.response.body", "body": last.encode()})
