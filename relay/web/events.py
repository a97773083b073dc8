"""A conversation as server-sent events.

A message's id is its `seq`. Prose has the id `SEQ.OFFSET`, a place in the message that is being
written. So a client can resume from any event. `rewind` says that another version of a turn is
shown: the messages after its `seq` are gone, and those of that version follow.
"""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from relay.conversation.messages import Switch, UserMessage
from relay.conversation.records import shown_entry
from relay.conversation.versions import MessageLog
from relay.service.turns.runner import View

# A comment keeps proxies from closing a quiet stream.
KEEP_ALIVE = ":\n\n"
_ID = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?")


def entry(log: MessageLog, seq: int) -> dict[str, Any]:
    message = log.entries[seq]
    versions = {"versions": log.versions_of(seq)} if isinstance(message, UserMessage) else {}
    return {"seq": seq, **shown_entry(message), **versions}


@dataclass(frozen=True)
class StreamEvent:
    name: str
    data: object
    id: str | None = None

    def __str__(self) -> str:
        head = f"id: {self.id}\n" if self.id else ""
        return f"{head}event: {self.name}\ndata: {json.dumps(self.data)}\n\n"


class StreamCursor:
    """How much of a conversation a client has been sent."""

    def __init__(self, last_id: str) -> None:
        self._seq = self._offset = 0
        self._state: object = None
        if match := _ID.fullmatch(last_id):
            self._seq = int(match[1]) if match[2] else int(match[1]) + 1
            self._offset = int(match[2] or 0)

    def __str__(self) -> str:
        return f"{self._seq}.{self._offset}"

    def advance(self, view: View) -> list[StreamEvent]:
        """The events that bring the client up to this view."""
        news, length = [], len(view.log.entries)
        if self._seq < length:
            news, self._seq, self._offset = _messages(view.log, self._seq), length, 0
        if len(view.draft) < self._offset:
            self._offset = 0  # Another process has begun the reply again.
        if len(view.draft) > self._offset and self._seq == length:
            prose = {"seq": length, "offset": self._offset, "text": view.draft[self._offset :]}
            self._offset = len(view.draft)
            news.append(StreamEvent("prose", prose, str(self)))
        state = {"running": view.running, "progress": view.progress}
        if state != self._state:
            self._state = state
            news.append(StreamEvent("state", state))
        return news


async def events(views: AsyncGenerator[View], last_id: str, *, follow: bool) -> AsyncIterator[str]:
    cursor = StreamCursor(last_id)
    async with aclosing(views):
        async for view in views:
            yield "".join(map(str, cursor.advance(view))) or KEEP_ALIVE
            if not follow and not view.running:
                return


def _messages(log: MessageLog, seen: int) -> list[StreamEvent]:
    """For a client that knows what was shown when there were `seen` messages."""
    fork = log.fork_since(seen) if seen else None
    new = log.after(seen - 1 if fork is None else fork)
    messages = [StreamEvent("message", entry(log, seq), str(seq)) for seq in new]
    if fork is None:
        return messages
    last = log.entries[-1]
    rewind = {"seq": fork, "reason": last.reason if isinstance(last, Switch) else ""}
    return [StreamEvent("rewind", rewind, str(fork)), *messages]
