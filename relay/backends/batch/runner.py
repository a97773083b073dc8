"""Runs jobs in rounds: their reads, one approval for the writes that follow, then those writes."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from relay.approval.consent import AllBut, Consent, verdict_of
from relay.assets import Asset
from relay.backends.backend import Plan, Resources
from relay.backends.batch.job import BatchJob
from relay.backends.batch.journal import Journal
from relay.backends.batch.step_arguments import StepError
from relay.calls.request import Part, Request, combined
from relay.calls.result import LOST, UNKNOWN_ADVICE, Status
from relay.calls.summary import CallSummary
from relay.conversation.messages import Progress
from relay.replies.lists import extent_of
from relay.replies.output import Output
from relay.text import clipped, compact_json, encodable

_MOST_UNANSWERED = 5
_DECLINED = "The user declined this."
_NOBODY_TO_ASK = "Not sent: it needs another approval, which only a chat can ask for."
_GIVEN_UP = f"Not sent: {_MOST_UNANSWERED} writes in a row got no answer."
_IN_PART = "It may be done only in part, as the API also reports errors:"
_FORM = "Its server asked the user a question, which only a call on its own can pass on."


@dataclass(frozen=True)
class _Waiting:
    """A job's next request that cannot simply be sent, and the replies that led to it."""

    job: BatchJob
    position: int
    plan: Plan
    replies: dict[str, Any]

    @property
    def part(self) -> Part:
        return self.job.part(self.position, self.plan)


@dataclass
class Runner:
    resources: Resources
    plan: Plan
    """Of the call that the model wrote."""
    jobs: Sequence[BatchJob]
    has_written: bool = False
    last_request: Request | None = None
    _reads: dict[tuple[object, ...], Output] = field(default_factory=dict)
    """Since the last write, which may have changed what they show."""
    _unanswered: int = 0

    def __post_init__(self) -> None:
        self._journal = Journal.of(self.plan.asker)

    async def run(self) -> Request | None:
        """Ends every job, or returns the request that waits for approval."""
        await self._restore()
        while True:
            parts = []
            for job in self.jobs:
                if waiting := await self._advance(job):
                    parts += await self._known_parts(waiting)
            if not self.has_written and any(j.end and j.end.status == "invalid" for j in self.jobs):
                return None
            if all(job.end for job in self.jobs):
                return None
            if pending := await self._ask(parts) or await self._send_allowed():
                return self._pause(pending)

    async def _advance(self, job: BatchJob) -> _Waiting | None:
        """Sends the job's next reads. None if the job has ended."""
        replies, count = job.replies, len(job.step_names)
        for position in range(job.sent, count):
            if job.end or not (plan := await self._planned(job, position, replies)):
                return None
            waiting = _Waiting(job, position, plan, replies)
            is_allowed = not plan.request.question or self._journal.consent_for(waiting.part)
            if plan.request.effect != "read" or not is_allowed:
                return waiting
            output = await self._read(waiting)
            replies = job.with_reply(replies, position, output)
            if output.status != "ok" or position == count - 1:
                job.end, job.stopped_at, job.replies = output, position, replies
                if len(self.jobs) > 1:
                    await self._record(waiting, output.status)
                    await self._journal.announce()
        return None

    async def _planned(self, job: BatchJob, position: int, replies: dict[str, Any]) -> Plan | None:
        """None ends the job."""
        if job.key_of(position) in self._journal.declined:
            job.finish("denied", _DECLINED, position)
            return None
        try:
            plan = await job.step_plan(self.resources.calls, position, replies)
        except StepError as error:
            job.finish("failed" if job.sent else "invalid", str(error), position)
            return None
        if reason := await plan.backend.check(plan):
            job.finish("failed", reason, position)
            return None
        return plan

    async def _known_parts(self, waiting: _Waiting) -> list[Part]:
        """With the later writes whose values are known, so that none fails after the first."""
        job, parts = waiting.job, [waiting.part]
        for position in range(waiting.position + 1, len(job.step_names)):
            is_write = job.plan.entry.steps[position].command.effect != "read"
            if not is_write or not job.can_plan(position, waiting.replies):
                continue
            try:
                plan = await job.step_plan(self.resources.calls, position, waiting.replies)
            except StepError as error:
                text = f"Step {position + 1}, {job.step_names[position]}, could not follow. {error}"
                job.finish("failed" if job.sent else "invalid", text, waiting.position)
                return []
            parts.append(job.part(position, plan))
        return parts

    async def _ask(self, parts: Sequence[Part]) -> Request | None:
        """Returns the request if nobody has decided on it yet."""
        journal = self._journal
        new = [p for p in parts if not journal.consent_for(p) and p.key not in journal.declined]
        if not new:
            return None
        request = replace(combined(new), summary=self._summary())
        if len({part.request.command for part in new}) > 1:
            # Or a policy that allows one of these commands would let the others through.
            request = replace(request, command=self.jobs[0].plan.entry.name)
        verdict = await verdict_of(self.plan.approve, request)
        if verdict is None:
            return request
        skipped: Collection[int] = ()
        if isinstance(verdict, AllBut):
            skipped = verdict.skip
            verdict = Consent.PERSON
        for position, part in enumerate(new):
            if verdict and position not in skipped:
                journal.allow(part, verdict if isinstance(verdict, Consent) else Consent.POLICY)
            else:
                journal.declined.add(part.key)
        return None

    def _summary(self) -> CallSummary | None:
        """Of the command that the user knows. In a list, the values belong to the rows."""
        own = self.jobs[0].plan
        summary = own.request.summary
        return replace(summary, arguments=()) if summary and own is not self.plan else summary

    async def _send_allowed(self) -> Request | None:
        for job in self.jobs:
            while waiting := await self._advance(job):
                if self._journal.has_changed(waiting.part):
                    # An earlier write changed what this job read.
                    if pending := await self._ask([waiting.part]):
                        return pending
                elif self._journal.consent_for(waiting.part):
                    await self._write(waiting)
                else:
                    break
                if waiting.part.key in self._journal.declined:
                    break
        return None

    def _pause(self, request: Request) -> Request | None:
        """Outside a conversation, a call that is made again would repeat its writes."""
        if self.plan.asker or not self.has_written:
            return request
        for job in self.jobs:
            if not job.end:
                job.finish("failed", _NOBODY_TO_ASK, job.sent)
        return None

    async def _read(self, waiting: _Waiting) -> Output:
        key = waiting.plan.request.digest, waiting.plan.wants_all, waiting.plan.lists
        if key not in self._reads:
            refusal = await self._refusal(waiting)
            self._reads[key] = Output("failed", refusal) if refusal else await self._sent(waiting)
        output = self._reads[key]
        if output.errors and waiting.job.needs_whole_list(waiting.position):
            return Output("failed", f"Its data is needed whole, but has errors:\n{output.errors}")
        extent = extent_of(output.whole)
        if extent and waiting.job.needs_whole_list(waiting.position):
            return Output("failed", f"Its list is needed whole. {extent}", notes=output.notes)
        return output

    async def _write(self, waiting: _Waiting) -> None:
        job = waiting.job
        refusal = (
            _GIVEN_UP if self._unanswered >= _MOST_UNANSWERED else await self._refusal(waiting)
        )
        if refusal:
            job.finish("failed", refusal, waiting.position)
            return
        # A write that is on its way is seen to its end, so that its outcome is known.
        sending = asyncio.ensure_future(self._write_once(waiting))
        try:
            await asyncio.shield(sending)
        except asyncio.CancelledError:
            await sending
            raise
        await self._journal.announce()

    async def _write_once(self, waiting: _Waiting) -> None:
        job, position = waiting.job, waiting.position
        # Only the process whose record succeeds goes on to send.
        await self._record(waiting, "started")
        self.has_written = True
        self._reads.clear()
        output = await self._sent(waiting)
        self._unanswered = self._unanswered + 1 if output.status == "unknown" else 0
        if output.errors and (len(self.jobs) > 1 or position < len(job.step_names) - 1):
            # A summary would count it as done, and a later step would build on it.
            output = Output("unknown", f"{_IN_PART}\n{output.errors}\n{UNKNOWN_ADVICE}")
        job.sent, job.replies = position + 1, job.with_reply(waiting.replies, position, output)
        kept = ""
        if output.status != "ok" or job.sent == len(job.step_names):
            job.end, job.stopped_at = output, position
        elif self.plan.asker:
            kept = await self._keep(job)
        await self._record(waiting, output.status, output.text, kept)

    async def _refusal(self, waiting: _Waiting) -> str | None:
        admission, consent = self.resources.admission, self._journal.consent_for(waiting.part)
        return await admission.admit(waiting.plan, consent) if admission else None

    async def _sent(self, waiting: _Waiting) -> Output:
        plan = waiting.plan
        self.last_request = plan.request
        output = await plan.backend.run(plan)
        if output.status == "pending":
            return Output("failed" if plan.request.effect == "read" else "unknown", _FORM)
        return output

    async def _record(
        self,
        waiting: _Waiting,
        status: Status | Literal["started"],
        text: str = "",
        replies: str = "",
    ) -> None:
        job, position, asker = waiting.job, waiting.position, self.plan.asker
        progress = Progress(
            asker.index if asker else 0,
            job.number,
            position,
            len(self.jobs),
            job.label_of(position),
            status,
            clipped(encodable(self.resources.mask(text)), 500),
            replies,
            (job.plan.plugin.source, *self.plan.carried),
            f"{waiting.plan.entry.plugin} {waiting.plan.entry.name}",
        )
        await self._journal.record(progress)

    async def _keep(self, job: BatchJob) -> str:
        data = compact_json(job.replies).encode(errors="replace")
        source = job.plan.plugin.source
        asset = Asset(name="steps", content_type="application/json", data=data, source=source)
        most_bytes = self.resources.limits.asset_bytes
        await self.resources.assets.put(self.plan.caller.user, asset, most_bytes)
        return asset.id

    async def _restore(self) -> None:
        """After a pause or a crash, each job goes on behind its last write."""
        written = {(one.item, one.step) for one in self._journal.earlier if one.status == "started"}
        latest = {one.item: one for one in self._journal.earlier if (one.item, one.step) in written}
        self.has_written = bool(latest)
        for job in self.jobs:
            if not (last := latest.get(job.number)):
                continue
            job.sent = last.step + 1
            if last.status == "started":
                job.finish("unknown", LOST, last.step)
            elif not last.replies:
                job.finish(last.status, last.text, last.step)
            elif kept := await self.resources.assets.get(self.plan.caller.user, last.replies):
                job.replies = kept.json()
            else:
                job.finish("failed", "Not sent: the earlier replies have expired.", job.sent)
