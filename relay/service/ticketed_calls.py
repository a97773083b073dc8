"""Runs a call outside any conversation, in steps if it needs an approval or an answer."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime

import tzlocal

from relay.approval.consent import Approve, Consent
from relay.calls.call import Call, Caller
from relay.calls.form import Answer, Form
from relay.calls.request import Request
from relay.calls.result import UNKNOWN_ADVICE, Result
from relay.relay import Relay
from relay.store.tickets import Ticket, Tickets
from relay.store.vault import Unreadable, Vault

Step = tuple[Result, Ticket | None]
"""A result, and what to ask about if it is `pending`."""


@dataclass(frozen=True)
class TicketedCalls:
    relay: Relay
    tickets: Tickets
    vault: Vault
    policy: Approve = None
    takes_questions: bool = False

    async def first(self, call: Call | str) -> Step:
        caller = self._caller(None)
        return _step(await self.relay.execute(call, approve=self.policy, caller=caller), caller)

    async def confirmed(self, call: Call | str, ticket: Ticket) -> Step:
        """Sends only the request that was shown."""

        unused = {ticket.digest}

        async def approve(request: Request) -> Consent | bool | None:
            if request.digest in unused:
                unused.clear()
                return Consent.PERSON
            # Nobody declined a later step, or a write whose data has changed.
            return None if request.parts else False

        caller = self._caller(ticket)
        return _step(await self.relay.execute(call, approve=approve, caller=caller), caller)

    async def answered(self, call: Call | str, ticket: Ticket, answer: Answer) -> Step:
        caller = self._caller(ticket)
        return _step(await resumed(self.relay, call, caller, ticket.digest, answer), caller)

    async def issue(self, ticket: Ticket, form: Form | None) -> str:
        """Text for a client to send back. The client can neither read nor change the form in it."""
        if not form:
            return await self.tickets.issue(ticket)
        # Stored without its digest, so that it cannot pass for an approval and send the call again.
        key = await self.tickets.issue(replace(ticket, digest=""))
        sealed = self.vault.seal({"digest": ticket.digest, "form": asdict(form)}, key)
        return f"{key}.{sealed.decode()}"

    async def redeem(self, text: str) -> tuple[Ticket, Form | None] | None:
        """None if it was used, has expired or was never issued."""
        key, _, sealed = text.partition(".")
        if not (ticket := await self.tickets.redeem(key)):
            return None
        if not sealed:
            return ticket, None
        held = self.vault.unseal(sealed.encode(errors="replace"), key)
        if isinstance(held, Unreadable) or not held:
            return None
        return replace(ticket, digest=held["digest"]), Form(**held["form"])

    def _caller(self, ticket: Ticket | None) -> Caller:
        zone = tzlocal.get_localzone()
        now = ticket.now.astimezone(zone) if ticket else datetime.now(zone)
        return Caller(user=self.tickets.user, now=now, takes_questions=self.takes_questions)


async def resumed(
    relay: Relay, call: Call | str, caller: Caller, digest: str, answer: Answer
) -> Result:
    """Gives the answer to the server, if the call still makes the request that it asked about."""
    plan = await relay.engine.plan(call, caller)
    if isinstance(plan, Result) or plan.request.digest != digest:
        text = (
            f"The call changed while its question was open, so it got no answer. {UNKNOWN_ADVICE}"
        )
        return Result(plan.call, "unknown", text)
    return await relay.engine.resume(replace(plan, answer=answer))


def _step(result: Result, caller: Caller) -> Step:
    if result.status == "pending" and result.request and caller.now:
        return result, Ticket(result.request.digest, caller.now)
    return result, None
