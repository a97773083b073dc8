"""Runs a call outside any conversation, in two steps if it needs approval."""

from dataclasses import dataclass
from datetime import datetime

import tzlocal

from relay.approval.consent import Approve, Consent
from relay.calls.call import Call, Caller
from relay.calls.request import Request
from relay.calls.result import Result
from relay.relay import Relay
from relay.store.tickets import Ticket, Tickets


@dataclass(frozen=True)
class TicketedCalls:
    relay: Relay
    tickets: Tickets
    policy: Approve = None

    async def first(self, call: Call | str) -> tuple[Result, Ticket | None]:
        """The result, and what to ask about if it is `pending`."""
        now = datetime.now(tzlocal.get_localzone())
        caller = Caller(user=self.tickets.user, now=now)
        result = await self.relay.execute(call, approve=self.policy, caller=caller)
        waits = result.status == "pending" and result.request
        return result, Ticket(result.request.digest, now) if result.request and waits else None

    async def confirmed(self, call: Call | str, ticket: Ticket | None) -> Result:
        """Sends only the request that was shown."""
        now = ticket.now.astimezone(tzlocal.get_localzone()) if ticket else None

        unused = {ticket.digest} if ticket else set()

        async def approve(request: Request) -> Consent | bool | None:
            if request.digest in unused:
                unused.clear()
                return Consent.PERSON
            # Nobody declined a later step, or a write whose data has changed.
            return None if ticket and request.parts else False

        caller = Caller(user=self.tickets.user, now=now)
        return await self.relay.execute(call, approve=approve, caller=caller)
