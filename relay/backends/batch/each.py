"""The backend of `!commands each`, which runs one command for many items."""

from dataclasses import replace
from typing import Any

from relay.assets import Asset, id_of
from relay.backends.backend import Backend, Plan
from relay.backends.batch.inner_call import InvalidCallError, inner_call
from relay.backends.batch.items import arguments_of, items_in, label_of
from relay.backends.batch.job import BatchJob
from relay.backends.batch.reports import refusal, summary
from relay.backends.batch.runner import Runner
from relay.calls.asset_references import is_reference
from relay.calls.result import PENDING, Result, without_usage
from relay.calls.usage import usage
from relay.limits import size_text
from relay.replies.lists import extent_of
from relay.replies.output import Output
from relay.text import clipped
from relay.workers import in_thread_of


class EachBackend(Backend):
    is_outside = False
    asks_itself = True

    async def run(self, plan: Plan) -> Output:
        asset = None
        try:
            asset = await self._asset(plan)
            if asset and asset.source:
                plan = replace(plan, carried=(asset.source,))
            most = self.resources.limits.items
            items = await in_thread_of(plan.caller.user, items_in, plan.values, asset, most)
            output = await self._run_for(plan, items)
        except InvalidCallError as error:
            output = Output("invalid", str(error))
        text = "\n".join(filter(None, (extent_of(asset), output.text)))
        return replace(output, text=text, sources=(*output.sources, *plan.carried))

    async def _asset(self, plan: Plan) -> Asset | None:
        given = plan.values["items"]
        if len(given) != 1 or not is_reference(given[0]):
            return None
        if not (asset := await self.resources.assets.get(plan.caller.user, id_of(given[0]))):
            raise InvalidCallError(f"There is no asset `{clipped(given[0])}`; it may have expired.")
        return asset

    async def _run_for(self, plan: Plan, items: list[dict[str, Any]]) -> Output:
        jobs = await self._jobs(plan, items)
        if not jobs:
            return Output("ok", "There are no items, so nothing was sent.")
        runner = Runner(self.resources, plan, jobs)
        if pending := await runner.run():
            return Output("pending", PENDING, request=pending)
        source = jobs[0].plan.plugin.source
        output = summary(jobs, Asset(name="results", content_type="", data=b"", source=source))
        sources = {source, *(one for job in jobs for one in job.plan.carried)}
        return replace(output, request=runner.last_request, sources=tuple(sources))

    async def _jobs(self, plan: Plan, items: list[dict[str, Any]]) -> list[BatchJob]:
        """One for each item, if all are valid."""
        calls, limits, trail = self.resources.calls, self.resources.limits, plan.caller.trail
        entry, fixed = inner_call(plan.values["call"], calls.catalog, limits)
        caller = replace(plan.caller, trail=replace(trail, sources=trail.sources | {*plan.carried}))
        jobs, problems, room = [], [], limits.reply_bytes
        for number, item in enumerate(items):
            call = replace(fixed, arguments=arguments_of(item, fixed, entry))
            planned = await calls.plan_for(entry, call, caller.at(number))
            if isinstance(planned, Result):
                problem = without_usage(planned.text)
                problems.append((f"item {number + 1} ({clipped(label_of(item), 40)})", problem))
                continue
            jobs.append(BatchJob(number, planned, label_of(item)))
            if (room := room - len(planned.request.body)) < 0:
                limit = f"{size_text(limits.reply_bytes)} (limit `reply_bytes`)"
                raise InvalidCallError(f"These requests come to more than {limit}; send fewer.")
        if problems:
            advice = 'An item holds only arguments; `path` can make it so, as in "[].{id: id}".'
            lines = [refusal(problems, len(items), most=5), advice, f"Usage: {usage(entry, 500)}"]
            raise InvalidCallError("\n".join(lines))
        return jobs
