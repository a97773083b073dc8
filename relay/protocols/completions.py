"""Answers one Chat Completions request."""

import asyncio
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from relay.approval.consent import Approve, Verdict, caution, verdict_of
from relay.assistant.assistant import Assistant, Event
from relay.calls.call import ToolCall
from relay.calls.form import AnswerError, Form
from relay.calls.request import Request
from relay.conversation.conversation import Conversation, Turn
from relay.conversation.messages import (
    Approval,
    Decision,
    Message,
    ModelMessage,
    Outcome,
    Resume,
    UserMessage,
    innermost,
)
from relay.errors import ConflictError, NotFoundError
from relay.models.chunks import Prose, Usage
from relay.protocols.history import ClientMessage, digest, holding, places, rebuilt
from relay.service.turns.runner import TurnRunner
from relay.service.turns.running import Listener
from relay.service.workspace import Workspace
from relay.store.exchanges import Exchange
from relay.text import fence_for

# The whole message, so that "yes, but…" or a client's own prompt approves nothing.
_YES = re.compile(r"(?i)[\s*`]*(?:y|yes|approve|allow)[\s*`.!]*")
_NO = re.compile(r"(?is)[\s*`]*(?:n|no(?! problem| worries)|decline|deny)\b[\s*`.,:!]*(.*)")


@dataclass
class Completion:
    """`text` yields the answer. The other fields are set by the time that it ends."""

    workspace: Workspace
    turns: TurnRunner
    said: Sequence[ClientMessage]
    options: dict[str, Any]
    page: str
    name: str
    usage: Usage = field(default_factory=lambda: Usage(0, 0))
    tool_calls: Sequence[ToolCall] = ()
    turn: Turn | None = None
    failure: Turn | None = None
    """The turn, if it should be reported as an error."""

    async def text(self) -> AsyncGenerator[str]:
        instructions = [m.text for m in self.said if m.role in ("system", "developer")]
        said = [m for m in self.said if m.role not in ("system", "developer")]
        last, place = said[-1], places(said)[-1]
        options = {**self.options, "stream_options": {"include_usage": True}}
        assistant_for = partial(
            self.workspace.assistant, self.name, instructions=instructions, options=options
        )
        history = await rebuilt(said if last.role == "assistant" else said[:-1], self.workspace)
        asked = history.last
        paused = decision = None
        if asked and asked.conversation and asked.approval and last.role == "user":
            with suppress(NotFoundError):
                paused = await self.workspace.conversations.get(asked.conversation)
            decision = _decision(last.text, asked.approval, _form_of(paused, asked.approval))
        if decision and not paused:
            raise NotFoundError("The conversation of that approval was deleted.")
        if decision and paused:
            stored = paused.id
            events = self._decided(await assistant_for(model=paused.model), stored, decision)
        else:
            stored, events = None, self._answered(await assistant_for(), history.messages, last)

        pieces: list[str] = []
        made: list[Message] = []
        gap = ""
        async with aclosing(events):
            async for event in events:
                if isinstance(event, Prose):
                    pieces.append(gap + event.text)
                    gap = ""
                    yield pieces[-1]
                elif isinstance(event, Usage):
                    self.usage += event
                elif isinstance(event, Turn):
                    self.turn = event
                elif not isinstance(event, UserMessage):
                    made.append(event)
                    # Noted at once, as the client may hang up before the answer is whole.
                    if held := holding([event]):
                        await self.workspace.exchanges.record(Exchange(place, "", held))
                    gap = "\n\n" if pieces and isinstance(event, Outcome) else gap
        assert self.turn
        turn, messages = self.turn, self.turn.conversation.messages
        self.tool_calls = messages[-1].handed if isinstance(messages[-1], ModelMessage) else ()
        if turn.status in ("model_error", "context_full") and not stored:
            self.failure = turn
            return
        if turn.approval and not stored:
            stored = await self._store(turn.conversation)
        ending = self._ending(turn, stored)
        ending = f"\n\n{ending}" if pieces and ending else ending
        # Recorded before the client has the whole answer, as it may reply at once.
        if (held := holding(messages)) or stored or any(isinstance(m, Outcome) for m in made):
            answer = digest("".join(pieces) + ending, [call.id for call in self.tool_calls])
            approval = turn.approval.id if turn.approval else None
            await self.workspace.exchanges.record(
                Exchange(place, answer, [*held, *made], stored, approval)
            )
        if ending:
            yield ending

    def _answered(
        self, assistant: Assistant, earlier: list[Message], last: ClientMessage
    ) -> AsyncGenerator[Event]:
        """In memory, and so with no standing permission: a retry or a title can cause no write."""
        conversation, message = (
            Conversation(user=self.workspace.user, messages=earlier),
            last.as_message(),
        )
        approve = _only_refusals(self.workspace.host.approve)
        if isinstance(message, UserMessage):
            return assistant.stream(message, conversation, approve=approve)
        conversation.messages += [message] if last.role == "tool" else []
        return assistant.stream(
            Resume() if last.role == "assistant" else None, conversation, approve=approve
        )

    async def _decided(
        self, assistant: Assistant, key: str, decision: Decision
    ) -> AsyncGenerator[Event]:
        """In the background, so that hanging up cannot cut a write short."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        try:
            running = await self.turns.start(
                self.workspace, key, decision, listener=Listener(assistant, events.put_nowait)
            )
        except AnswerError as error:
            yield Prose(str(error))
            yield Turn.last_of(await self.workspace.conversations.get(key))
            return
        except ConflictError:
            # It was decided already, so this is a retry: tell what came of it.
            await self.turns.settled(self.workspace, key)
            conversation = await self.workspace.conversations.get(key)
            after = False
            for message in conversation.messages:
                if after and isinstance(message, ModelMessage) and message.text:
                    yield Prose(message.text)
                if after:
                    yield message
                asked = innermost(message)
                after = after or (isinstance(asked, Approval) and asked.id == decision.approval)
            yield Turn.last_of(conversation)
            return
        running.task.add_done_callback(lambda _: events.put_nowait(None))
        while event := await events.get():
            yield event
        yield await running.turn()

    async def _store(self, conversation: Conversation) -> str:
        stored = await self.workspace.conversations.create(
            conversation.zone, (), self.name, model=self.workspace.models.lasting_name
        )
        await stored.append(*conversation.messages)
        return stored.id

    def _ending(self, turn: Turn, stored: str | None) -> str:
        if not (approval := turn.approval):
            if not turn.reason or turn.status == "cut_off":
                return ""
            # Without the model's words, nothing else would say that a write went out.
            done = (f"{r.call.plugin} {r.call.command}: {r.status}" for r in turn.results)
            return f"*{turn.reason}* Calls so far: {'; '.join(done) or 'none'}."
        if approval.form:
            page = f"{self.page}#{stored} (approval {approval.id})"
            return f"{_question(approval, approval.form)} You can also answer at {page}."
        warning = caution(approval.effect, approval.concern)
        head = f"This request needs your approval. {warning}".strip()
        fence = fence_for(approval.request)
        return (
            f"{head}\n\n{fence}\n{approval.request}\n{fence}\n\n"
            f"Reply **yes** to send it, or **no** and why not. "
            f"You can also decide at {self.page}#{stored} (approval {approval.id})."
        )


def _only_refusals(policy: Approve) -> Approve:
    """A host's yes would be given again to a client's retry, so here the user is asked instead."""

    async def approve(request: Request) -> Verdict:
        verdict = await verdict_of(policy, request)
        return None if verdict and request.effect != "read" else verdict

    return approve


def _question(approval: Approval, form: Form) -> str:
    """The server's words are fenced, so that they cannot pass for Relay's own."""
    lines = [approval.concern or "", *(f"{name}: {form.about(name)}" for name in form.fields)]
    text = "\n".join(lines)
    how = "with one `name=value` on each line" if form.fields else "**yes** to agree"
    return f"{fence_for(text)}\n{text}\n{fence_for(text)}\n\nReply {how}, or **no** to decline."


def _form_of(conversation: Conversation | None, approval: str) -> Form | None:
    for message in map(innermost, conversation.messages if conversation else ()):
        if isinstance(message, Approval) and message.id == approval:
            return message.form
    return None


def _decision(text: str, approval: str, form: Form | None) -> Decision | None:
    pairs = [line.partition("=") for line in text.strip().strip("`").splitlines() if line.strip()]
    answers = {name.strip(): value.strip() for name, _, value in pairs}
    is_answer = len(answers) == len(pairs) and all(sign for _, sign, _ in pairs)
    if form and is_answer and answers.keys() & form.fields.keys():
        return Decision(approval, approve=True, answers=answers)
    if _YES.fullmatch(text):
        return Decision(approval, approve=True, answers={} if form and not form.fields else None)
    no = _NO.fullmatch(text)
    return Decision(approval, approve=False, reason=no[1]) if no else None
