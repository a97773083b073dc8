"""One user's routines: making, changing, pausing and starting them."""

import secrets
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import tzlocal

from relay.errors import ConflictError, NotFoundError, RelayError
from relay.service.routines.definition import Routine, check
from relay.service.routines.schedule import in_words, next_times
from relay.service.workspace import Workspace
from relay.store.conversations import time_zone
from relay.store.db.database import Database
from relay.store.routines.routines import StoredRoutine, StoredRoutines
from relay.store.routines.runs import ACTIVE, BY_HAND, RoutineRun, StoredRuns
from relay.store.running_turns import RunningTurns
from relay.store.users.accounts import digest
from relay.store.vault import Unreadable, Vault

_MOST = 2000
_BY_USER = "You paused it."


@dataclass(frozen=True)
class RoutineStatus:
    id: str
    routine: Routine
    when: str
    """Its trigger, in words."""
    next: list[datetime]
    paused: str | None
    """Why it does not run."""
    token: str | None
    """The secret in its webhook's address."""
    is_signed: bool


class RoutineManager:
    def __init__(self, workspace: Workspace, database: Database, vault: Vault) -> None:
        self._workspace, self._vault = workspace, vault
        self._stored, self.runs = StoredRoutines(database), StoredRuns(database)
        self._turns = RunningTurns(database)

    async def all(self) -> list[RoutineStatus]:
        return [self._status(one) for one in await self._stored.find(user=self._workspace.user)]

    async def get(self, id: str) -> RoutineStatus:
        return self._status(await self._own(id))

    async def add(self, routine: Routine, signing_secret: str | None = None) -> RoutineStatus:
        id, routine = uuid.uuid4().hex[:12], await self._checked(routine)
        values = _timing(routine, is_paused=False) | self._hook(id, routine, None, signing_secret)
        stored = StoredRoutine(
            id, self._workspace.user, routine.model_dump(), time.time(), None, 0, **values
        )
        await self._stored.add(stored, _MOST)
        return self._status(stored)

    async def change(self, id: str, changes: dict[str, Any]) -> RoutineStatus:
        """`changes` are fields of a `Routine`, `paused` and `signing_secret`."""
        stored, fields = await self._own(id), dict(changes)
        is_paused = fields.pop("paused", stored.paused is not None)
        signing_secret = fields.pop("signing_secret", None)
        old = routine = Routine(**stored.definition)
        if fields or not is_paused:
            routine = await self._checked(Routine(**stored.definition | fields))
        # Or a pause could undo an edit that was made at the same time.
        values: dict[str, Any] = {"definition": routine.model_dump()} if fields else {}
        if is_paused != (stored.paused is not None):
            values |= {"paused": _BY_USER if is_paused else None, "failures": 0}
        # A tick that is due stays due, unless the times have changed.
        if "paused" in values or _times_of(routine) != _times_of(old):
            values |= _timing(routine, is_paused=is_paused)
        if routine.webhook != old.webhook or "signing_secret" in changes:
            values |= self._hook(id, routine, self._secrets(stored).get("token"), signing_secret)
        if values:
            await self._stored.update(id, **values)
        if (routine.webhook, routine.reminders) != (old.webhook, old.reminders):
            await self.runs.drop_unstarted(id, "Its trigger was changed.")
        return await self.get(id)

    async def replace_address(self, id: str) -> RoutineStatus:
        stored = await self._own(id)
        if not (routine := Routine(**stored.definition)).webhook:
            raise RelayError("This routine has no webhook.")
        signing_secret = self._secrets(stored).get("signing")
        await self._stored.update(id, **self._hook(id, routine, None, signing_secret))
        return await self.get(id)

    async def delete(self, id: str) -> None:
        """A run that is under way is stopped, on whichever process it is."""
        runs = await self.runs.open_of((await self._own(id)).id)
        await self._stored.delete(id)
        for run in runs:
            await self._turns.ask_to_stop(run.id)

    async def run_now(self, id: str) -> str:
        """Returns the id of the run, which its conversation will have too."""
        stored = await self._own(id)
        # Named after the run before it, so that two requests at once make one run.
        key = " ".join([BY_HAND, *(run.id for run in await self.runs.of_routine(id, 1))])
        if any(run.state in ACTIVE for run in await self.runs.open_of(id)):
            raise ConflictError("This routine is running already.")
        body = b"This is a test." if stored.reminders else None
        return (await self.runs.add(stored.user, id, key, body))[0]

    async def history(self, id: str, limit: int) -> list[RoutineRun]:
        return await self.runs.of_routine((await self._own(id)).id, limit)

    async def usual_zone(self) -> str:
        conversations = self._workspace.conversations
        for latest in await conversations.search(limit=1):
            return str((await conversations.get(latest.id, with_messages=False)).zone)
        return tzlocal.get_localzone_name() or "UTC"

    async def _checked(self, routine: Routine) -> Routine:
        zone = str(time_zone(routine.zone or await self.usual_zone()))
        usual = (await self._workspace.relay()).engine
        check(routine, usual.assistant(routine.assistant)[2] if routine.assistant else usual, usual)
        if routine.model:
            await self._workspace.models.picked(routine.model)  # Or it says why not.
        return routine.model_copy(update={"zone": zone, "name": " ".join(routine.name.split())})

    async def _own(self, id: str) -> StoredRoutine:
        if stored := await self._stored.get(id=id, user=self._workspace.user):
            return stored
        raise NotFoundError("There is no such routine.")

    def _hook(
        self, id: str, routine: Routine, token: str | None, signing_secret: str | None
    ) -> dict[str, Any]:
        if not routine.webhook:
            if signing_secret:
                raise RelayError("Only a routine with a `webhook` checks signatures.")
            return {"hook": None, "secrets": b""}
        token = token or secrets.token_urlsafe(32)
        sealed = self._vault.seal(
            {"token": token, "signing": signing_secret or None}, "routine", id
        )
        return {"hook": digest(token), "secrets": sealed}

    def _secrets(self, stored: StoredRoutine) -> dict[str, Any]:
        found = self._vault.unseal(stored.secrets, "routine", stored.id) if stored.secrets else {}
        return {} if isinstance(found, Unreadable) else found

    def _status(self, stored: StoredRoutine) -> RoutineStatus:
        routine, kept = Routine(**stored.definition), self._secrets(stored)
        when = "When its webhook is called" if routine.webhook else "When a reminder is due"
        times = []
        if routine.schedule:
            when = f"{in_words(routine.schedule)} ({routine.zone})"
            times = [] if stored.paused else coming(routine, 3)
        token, is_signed = kept.get("token"), bool(kept.get("signing"))
        return RoutineStatus(stored.id, routine, when, times, stored.paused, token, is_signed)


def coming(routine: Routine, count: int, after: float = 0) -> list[datetime]:
    if routine.schedule is None:
        return []
    start = datetime.fromtimestamp(max(time.time(), after), UTC)
    return next_times(routine.schedule, time_zone(routine.zone or "UTC"), start, count)


def _times_of(routine: Routine) -> object:
    return routine.schedule, routine.zone, routine.reminders


def _timing(routine: Routine, *, is_paused: bool) -> dict[str, Any]:
    due = next((one.timestamp() for one in coming(routine, 1) if not is_paused), None)
    return {"due": due, "unarmed": due is not None, "reminders": routine.reminders}
