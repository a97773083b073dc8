"""The backend of `!commands all`, which reads every page of a list into an asset."""

from dataclasses import replace
from typing import Any

from relay.backends.assets import selected
from relay.backends.backend import Backend, Plan
from relay.backends.batch.inner_call import InvalidCallError, inner_call
from relay.backends.batch.job import BatchJob
from relay.backends.batch.steps import run_alone
from relay.calls.result import Result
from relay.replies.compact import render
from relay.replies.lists import extent_of
from relay.replies.output import Output
from relay.replies.selection import SelectionError, compiled
from relay.text import clipped, listed
from relay.workers import in_thread_of

_SAMPLE = 3


class WholeListBackend(Backend):
    is_outside = False
    asks_itself = True

    async def run(self, plan: Plan) -> Output:
        calls, path = self.resources.calls, plan.values.get("path")
        try:
            entry, call = inner_call(plan.values["call"], calls.catalog, self.resources.limits)
            compiled(path or "@")
        except InvalidCallError as error:
            return Output("invalid", str(error))
        except SelectionError as error:
            return Output("invalid", f"`path` {error}.")
        if entry.command.effect != "read":
            return Output("invalid", f"`call` must be a read, and `{entry.name}` is not.")
        inner = await calls.plan_for(entry, call, plan.caller)
        if isinstance(inner, Result):
            return Output(inner.status, inner.text, sources=inner.sources)
        output = await run_alone(self.resources, plan, BatchJob(0, replace(inner, wants_all=True)))
        if output.status == "ok":
            output = await in_thread_of(plan.caller.user, _overview, output, path)
        return replace(output, sources=(inner.plugin.source, *inner.carried))


def _overview(output: Output, path: str | None) -> Output:
    whole, items = output.whole, output.value
    if not whole:
        return output
    if not isinstance(items, list | dict):
        # Plain text may still hold XML. If not, the model is told that `path` has no answer.
        return replace(selected(whole, path), files=[whole]) if path else output
    what = f"The list of {len(items):,}" if isinstance(items, list) else "The reply"
    kept = f"{what} is kept as {whole.handle}."
    files = [*output.files, whole]
    if path:
        # A path to a field that is not there gives 0 or null, and no error.
        fields = f" Its fields: {listed(names, 30)}." if (names := _fields(items)) else ""
        notes = [*output.notes, kept + fields]
        return replace(selected(whole, path), files=files, notes=notes, request=output.request)
    sample = clipped(render(items[:_SAMPLE] if isinstance(items, list) else items), 600)
    ask = f'Ask about it: !assets select id={whole.id} path="JMESPath"'
    text = "\n".join(filter(None, (extent_of(whole), "It begins:", sample)))
    return replace(output, text=text, files=files, notes=[*output.notes, f"{kept} {ask}"])


def _fields(items: list[Any] | dict[str, Any]) -> list[str]:
    records = items if isinstance(items, list) else [items]
    names = (name for record in records if isinstance(record, dict) for name in record)
    return [clipped(name, 40) for name in dict.fromkeys(names)]
