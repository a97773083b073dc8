"""One call of a batch on its way through its steps. A plain command is a job with one step."""

from dataclasses import dataclass, field, replace
from typing import Any

from relay.approval.rules import all_typed
from relay.backends.backend import Calls, Plan
from relay.backends.batch.step_arguments import StepError, step_arguments
from relay.calls.call import Call, Caller
from relay.calls.request import Part
from relay.calls.result import Result, Status, without_usage
from relay.replies.list_paths import lists_in_step
from relay.replies.lookups import ARGS, arguments_in, mentions
from relay.replies.output import Output


@dataclass
class BatchJob:
    number: int
    plan: Plan
    label: str = ""
    """What tells it from the other items."""
    sent: int = 0
    """How many steps are behind it for good. The reads after them may be sent again."""
    replies: dict[str, Any] = field(default_factory=dict)
    """Of those steps, by name."""
    end: Output | None = None
    stopped_at: int = 0
    """The step that gave `end`."""

    @property
    def step_names(self) -> list[str]:
        return [step.name for step in self.plan.entry.steps] or [self.plan.entry.name]

    def finish(self, status: Status, text: str, position: int) -> None:
        self.end, self.stopped_at = Output(status, text), position

    def with_reply(self, replies: dict[str, Any], position: int, output: Output) -> dict[str, Any]:
        steps = self.plan.entry.command.steps
        name = steps[position].name if steps else ""
        return {**replies, name: output.value} if name else replies

    def label_of(self, position: int) -> str:
        step = self.step_names[position] if self.plan.entry.command.steps else ""
        return ": ".join(filter(None, (self.label, step))) or self.plan.entry.name

    def key_of(self, position: int) -> str:
        return f"{self.number}.{position}"

    def part(self, position: int, plan: Plan) -> Part:
        return Part(self.key_of(position), self.label_of(position), plan.request)

    def needs_whole_list(self, position: int) -> bool:
        """On the first page alone, a lookup could miss its item, and a total would be wrong."""
        command = self.plan.entry.command
        if not command.steps or not command.steps[position].name:
            return False
        return position < len(command.steps) - 1 or bool(command.response.select)

    def can_plan(self, position: int, replies: dict[str, Any]) -> bool:
        """Whether the step needs no reply but these."""
        command = self.plan.entry.command
        awaited = {step.name for step in command.steps} - replies.keys()
        expressions = command.steps[position].arguments.values()
        return not any(mentions(one, awaited) for one in expressions)

    async def step_plan(self, calls: Calls, position: int, replies: dict[str, Any]) -> Plan:
        """Raises `StepError`."""
        plan = self.plan
        if not plan.entry.command.steps:
            return plan
        entry = plan.entry.steps[position]
        arguments = step_arguments(plan.entry, position, {**replies, ARGS: plan.values})
        call = Call(entry.plugin, entry.name, arguments)
        planned = await calls.plan_for(entry, call, self._caller_of(position).at(position))
        if isinstance(planned, Result):
            raise StepError(without_usage(planned.text))
        request = planned.request
        if question := request.question:
            # "Always" is said of the command that the user sees.
            grants = [
                replace(g, command=plan.entry.name) if g.command else g for g in question.grants
            ]
            command, values = plan.entry.name, plan.values
            question = replace(question, grants=tuple(grants), command=command, values=values)
            request = replace(request, question=question)
        wants_all = plan.wants_all or self.needs_whole_list(position)
        within = plan.call if entry.command.hidden else None
        lists = lists_in_step(plan.entry.command, position)
        return replace(planned, request=request, wants_all=wants_all, within=within, lists=lists)

    def _caller_of(self, position: int) -> Caller:
        """Only what the model wrote can carry private data. The rest is this plugin's own."""
        plan, trail = self.plan, self.plan.caller.trail
        used = [arguments_in(one) for one in plan.entry.command.steps[position].arguments.values()]
        written = {
            name: value
            for name, value in plan.call.arguments.items()
            if any(one is None or plan.entry.parameter(name).name in one for one in used)
        }
        sources = {*trail.sources, *plan.carried}
        if all_typed(plan.entry, written, trail.typed):
            sources = {replace(source, private=False) for source in sources}
        return replace(plan.caller, trail=replace(trail, sources=frozenset(sources)))
