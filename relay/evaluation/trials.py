"""Puts one request to a model, and sends none of its calls."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime

from relay.assistant.assistant import Assistant
from relay.conversation.conversation import Conversation
from relay.conversation.messages import ModelMessage, Stop, UserMessage
from relay.errors import ModelError
from relay.evaluation.cases import Expected, Verdict, judge
from relay.evaluation.recording import Recording
from relay.formats.call_format import FormatName
from relay.models.chunks import Usage
from relay.relay import Relay

# Fixed, so that a run gives the same prompts whenever it is resumed.
NOW = datetime(2026, 6, 10, 9, 30, tzinfo=UTC)


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    said: str
    repaired: bool
    """Its first calls were all invalid, and it was given one chance to mend them."""
    prompt_tokens: int
    reply_tokens: int
    seconds: float


async def trial(
    model: Recording,
    relay: Relay,
    ask: str,
    expected: Sequence[Expected],
    calls: FormatName = "text",
    instructions: str = "",
) -> Trial:
    options = {"stream_options": {"include_usage": True}}
    assistant = Assistant(
        model, relay, instructions=instructions, calls=calls, options=options, clock=lambda: NOW
    )
    replies, usages, before = list[ModelMessage](), list[Usage](), len(model.given)
    # As a message, so that a request which begins with `!` is not run as a call.
    stream = assistant.stream(UserMessage(ask, "UTC"), Conversation(zone=UTC), approve=False)
    async with aclosing(stream) as events:
        async for event in events:
            if isinstance(event, Usage):
                usages.append(event)
            elif isinstance(event, Stop):
                raise ModelError(event.text)
            elif isinstance(event, ModelMessage):
                replies.append(event)
                statuses = {(await relay.preview(call)).status for call in event.calls}
                # A reply is told before its calls run, and an invalid call sends nothing.
                if statuses != {"invalid"} or len(replies) > 1:
                    break
    last = replies[-1]
    verdict = judge(last.calls, expected)
    return Trial(
        "wrong" if expected and "invalid" in statuses else verdict,
        "\n".join(filter(None, (last.text, *(call.text or str(call) for call in last.calls)))),
        len(replies) > 1,
        sum(usage.prompt for usage in usages),
        sum(usage.completion for usage in usages),
        sum(reply.seconds for reply in model.given[before:]),
    )
