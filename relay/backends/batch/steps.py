"""The backend for a command with `steps`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from relay.backends.backend import Backend, Plan, Resources
from relay.backends.batch.job import BatchJob
from relay.backends.batch.reports import job_report
from relay.backends.batch.runner import Runner
from relay.calls.request import Request
from relay.calls.result import PENDING
from relay.manifest.catalog import CatalogEntry
from relay.manifest.model import STEPS
from relay.manifest.plugin import Plugin
from relay.replies.output import Output


class StepsBackend(Backend):
    asks_itself = True

    def plan(self, plugin: Plugin, entry: CatalogEntry, values: Mapping[str, Any]) -> Request:
        """Only an outline: the real requests depend on replies."""
        return Request(
            plugin=entry.plugin,
            command=entry.name,
            effect=entry.command.effect,
            method=STEPS,
            url=plugin.base_url(entry.command),
            headers={},
            body="\n".join(entry.manifest.requests_of(entry.command)).encode(),
        )

    async def run(self, plan: Plan) -> Output:
        return await run_alone(self.resources, plan, BatchJob(0, plan))


async def run_alone(resources: Resources, plan: Plan, job: BatchJob) -> Output:
    runner = Runner(resources, plan, [job])
    if pending := await runner.run():
        return Output("pending", PENDING, request=pending)
    return replace(job_report(job), request=runner.last_request)
