"""Puts one case to a model, and sends nothing to a real API."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from relay.assistant.assistant import Assistant
from relay.conversation.conversation import Conversation
from relay.conversation.messages import ModelMessage, Outcome, Stop, UserMessage
from relay.errors import ModelError
from relay.evaluation.cases import Verdict, judge
from relay.evaluation.recording import Recording
from relay.evaluation.whole_turns import fault_in
from relay.formats.call_format import FormatName
from relay.models.chunks import Usage

if TYPE_CHECKING:
    from relay.evaluation.preparation import ReadyCase

# Fixed, so that a run gives the same prompts whenever it is resumed.
NOW = datetime(2026, 6, 10, 9, 30, tzinfo=UTC)


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    said: str
    repaired: bool
    """It wrote an invalid call, and was told why."""
    prompt_tokens: int
    reply_tokens: int
    seconds: float
    reason: str = ""
    """Why a whole turn is not right."""
    tags: Sequence[str] = ()


async def trial(
    model: Recording, ready: "ReadyCase", calls: FormatName | None = None, instructions: str = ""
) -> Trial:
    options, before = {"stream_options": {"include_usage": True}}, len(model.given)
    conversation = Conversation(zone=UTC)
    with ready.relay() as relay:
        assistant = Assistant(
            model, relay, instructions=instructions, calls=calls, options=options, clock=lambda: NOW
        )
        run = _whole_turns if ready.case.is_whole_turn else _first_reply
        verdict, reason, repaired = await run(assistant, ready, conversation)
    replies = [one for one in conversation.messages if isinstance(one, ModelMessage)]
    shown = replies if ready.case.is_whole_turn else replies[-1:]
    lines = (line for r in shown for line in (r.text, *(c.text or str(c) for c in r.calls)))
    usage = sum((reply.usage for reply in replies if reply.usage), Usage(0, 0))
    seconds = sum(reply.seconds for reply in model.given[before:])
    said = "\n".join(filter(None, lines))
    return Trial(
        verdict, said, repaired, usage.prompt, usage.completion, seconds, reason, ready.case.tags
    )


async def _first_reply(
    assistant: Assistant, ready: "ReadyCase", conversation: Conversation
) -> tuple[Verdict, str, bool]:
    replies: list[ModelMessage] = []
    # As a message, so that a request which begins with `!` is not run as a call.
    stream = assistant.stream(UserMessage(ready.case.asks[0], "UTC"), conversation, approve=False)
    async with aclosing(stream) as events:
        async for event in events:
            if isinstance(event, Stop):
                raise ModelError(event.text)
            if isinstance(event, ModelMessage):
                replies.append(event)
                statuses = {(await assistant.relay.preview(call)).status for call in event.calls}
                # A reply is told before its calls run, and an invalid call sends nothing.
                if statuses != {"invalid"} or len(replies) > 1:
                    break
    verdict = judge(replies[-1].calls, ready.expected)
    return "wrong" if ready.expected and "invalid" in statuses else verdict, "", len(replies) > 1


async def _whole_turns(
    assistant: Assistant, ready: "ReadyCase", conversation: Conversation
) -> tuple[Verdict, str, bool]:
    for ask in ready.case.asks:
        turn = await assistant.ask(UserMessage(ask, "UTC"), conversation, approve=True)
        if turn.status == "model_error":
            raise ModelError(turn.reason)
    repaired = any(isinstance(m, Outcome) and m.status == "invalid" for m in conversation.messages)
    fault = fault_in(turn, ready.case, ready.expected, assistant.relay.engine.catalog, NOW)
    verdict, reason = fault or ("right", "")
    return verdict, reason, repaired
