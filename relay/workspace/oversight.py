"""What the operator wants of each call: a rate that it keeps to, and a record of its approval."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from relay.core.calls import Consent
from relay.core.names import clipped, fold
from relay.plugins.job import Job
from relay.store.approvals import Approvals, Approved
from relay.workspace.rates import Counter


@dataclass(frozen=True)
class Overseer:
    rates: Mapping[str, str]
    counter: Counter
    approvals: Approvals

    async def admit(self, job: Job, consent: Consent | None) -> str | None:
        name, request = job.entry.plugin, job.request
        named = (rate for plugin, rate in self.rates.items() if fold(plugin) == fold(name))
        rate = next(named, self.rates.get("*") if job.entry.manifest.is_outside else None)
        # With the site, so that a user's own plugin cannot use up the rate of another of its name.
        if wait := await self.counter.wait_for(rate, "plugin", name, job.plugin.site or ""):
            return f"Not sent: {name} is limited to {rate} calls (429). Try again in {wait} s."
        if consent:
            await self.approvals.add(
                Approved(
                    time.time(),
                    job.caller.user,
                    consent.value,
                    name,
                    job.entry.name,
                    clipped(f"{request.method} {request.url}", 2000),
                    request.digest,
                    job.caller.conversation,
                )
            )
        return None
