"""Takes in a webhook's delivery."""

import hashlib
import hmac
import uuid
from collections.abc import Mapping
from dataclasses import dataclass

from relay.errors import ConflictError, ForbiddenError, NotFoundError, RelayError, UnavailableError
from relay.service.rate_limits import RateLimits
from relay.store.db.database import Database
from relay.store.routines.routines import StoredRoutine, StoredRoutines
from relay.store.routines.runs import StoredRuns
from relay.store.users.accounts import digest
from relay.store.vault import Unreadable, Vault

_SIGNATURES = ("x-hub-signature-256", "x-gitea-signature", "x-forgejo-signature", "x-signature")
_DELIVERY_IDS = (
    "idempotency-key",
    "webhook-id",
    "x-github-delivery",
    "x-gitea-delivery",
    "x-gitlab-event-uuid",
    "x-delivery-id",
)
_MOST_UNSTARTED = 200


class TooManyDeliveriesError(RelayError):
    def __init__(self, reason: str, wait: int) -> None:
        super().__init__(f"{reason} Try again in {wait} s.")
        self.wait = wait


@dataclass(frozen=True)
class Webhooks:
    database: Database
    vault: Vault
    rate_limits: RateLimits
    rate: str

    async def routine_at(self, token: str) -> StoredRoutine:
        if routine := await StoredRoutines(self.database).get(hook=digest(token)):
            return routine
        raise NotFoundError("There is no such webhook.")

    async def deliver(
        self, routine: StoredRoutine, headers: Mapping[str, str], body: bytes
    ) -> tuple[str, bool]:
        """Returns once it is stored, with its run's id and whether that is new."""
        self._check_signature(routine, headers, body)
        if routine.paused:
            raise ConflictError("This routine is paused.")
        runs = StoredRuns(self.database)
        given = next(filter(None, map(headers.get, _DELIVERY_IDS)), None)
        key = f"delivery {digest(given) if given else uuid.uuid4().hex}"
        if not given or not await runs.keys_among(routine.id, [key]):
            if wait := await self.rate_limits.wait_for(self.rate, "webhook", routine.id):
                raise TooManyDeliveriesError(f"This webhook takes {self.rate} deliveries.", wait)
            if await runs.count_unstarted(routine.id) >= _MOST_UNSTARTED:
                raise TooManyDeliveriesError(f"{_MOST_UNSTARTED} deliveries are waiting.", 60)
        kind = headers.get("content-type", "")[:200]
        return await runs.add(routine.user, routine.id, key, body, kind)

    def _check_signature(
        self, routine: StoredRoutine, headers: Mapping[str, str], body: bytes
    ) -> None:
        kept = self.vault.unseal(routine.secrets, "routine", routine.id)
        if isinstance(kept, Unreadable) or not kept:
            raise UnavailableError("This webhook's secrets cannot be read; replace its address.")
        if not kept["signing"]:
            return
        right = hmac.new(kept["signing"].encode(), body, hashlib.sha256).hexdigest().encode()
        given = (headers.get(name, "").lower().removeprefix("sha256=") for name in _SIGNATURES)
        if not any(hmac.compare_digest(one.encode(), right) for one in given):
            advice = "Send the body's HMAC-SHA256 in hex, as `X-Hub-Signature-256: sha256=…`."
            raise ForbiddenError(f"The signature is missing or wrong. {advice}")
