"""What each call needs as it runs: an account, its plugin on, a rate, a record of its approval."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from relay.approval.consent import Consent
from relay.backends.backend import Plan
from relay.errors import UnavailableError
from relay.names import fold
from relay.service.rate_limits import RateLimits
from relay.store.conversations import Conversations
from relay.store.db.database import Database
from relay.store.db.guard import RemovedError, check_account
from relay.store.users.approvals import ApprovalRecord, Approvals
from relay.text import clipped


@dataclass(frozen=True)
class ServerAdmission:
    rates: Mapping[str, str]
    rate_limits: RateLimits
    approvals: Approvals
    database: Database

    async def admit(self, plan: Plan, consent: Consent | None) -> str | None:
        try:
            await check_account()
            return await self._admit(plan, consent)
        except (RemovedError, UnavailableError) as error:
            return f"Not sent. {error}"

    async def _admit(self, plan: Plan, consent: Consent | None) -> str | None:
        name, request = plan.entry.plugin, plan.request
        # A turn keeps the plugins that it began with, and the user may since have switched one off.
        conversations, key = (
            Conversations(self.database, plan.caller.user),
            plan.caller.conversation,
        )
        if key and name in await conversations.plugins_off(key):
            return f"Not sent: the user has switched {name} off in this chat."
        named = (rate for plugin, rate in self.rates.items() if fold(plugin) == fold(name))
        rate = next(named, self.rates.get("*") if plan.backend.is_outside else None)
        # With the site, so that a user's own plugin cannot use up the rate of another of its name.
        if wait := await self.rate_limits.wait_for(rate, "plugin", name, plan.plugin.site or ""):
            return f"Not sent: {name} is limited to {rate} calls (429). Try again in {wait} s."
        if consent:
            await self.approvals.add(
                ApprovalRecord(
                    time.time(),
                    plan.caller.user,
                    consent.value,
                    name,
                    plan.entry.name,
                    clipped(f"{request.method} {request.url}", 2000),
                    request.digest,
                    plan.caller.conversation,
                )
            )
        return None
