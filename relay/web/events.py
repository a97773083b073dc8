"""A conversation as server-sent events.

A message's id is its `seq`. Prose has the id `SEQ.OFFSET`, a place in the message that is being
written. So a client can resume from any event. `rewind` says that another version of a turn is
shown: the messages after its `seq` are gone, and those of that version follow.
"""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

from relay.conversation.messages import Switch, UserMessage
from relay.conversation.records import shown_entry
from relay.conversation.versions import MessageLog
from relay.service.turns.runner import View

_ID = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?")


def entry(log: MessageLog, seq: int) -> dict[str, Any]:
    message = log.entries[seq]
    versions = {"versions": log.versions_of(seq)} if isinstance(message, UserMessage) else {}
    return {"seq": seq, **shown_entry(message), **versions}


async def events(views: AsyncGenerator[View], last_id: str, *, follow: bool) -> AsyncIterator[str]:
    seq = offset = 0
    if match := _ID.fullmatch(last_id):
        seq, offset = (int(match[1]), int(match[2])) if match[2] else (int(match[1]) + 1, 0)
    state = None
    async with aclosing(views):
        async for view in views:
            out, length = [], len(view.log.entries)
            if seq < length:
                out, seq, offset = _news(view.log, seq), length, 0
            if len(view.draft) < offset:
                offset = 0  # Another process has begun the reply again.
            if len(view.draft) > offset and seq == length:
                prose = {"seq": seq, "offset": offset, "text": view.draft[offset:]}
                offset = len(view.draft)
                out.append(_event("prose", prose, f"{seq}.{offset}"))
            before, state = state, {"running": view.running, "progress": view.progress}
            if state != before:
                out.append(_event("state", state))
            # A comment keeps proxies from closing a quiet stream.
            yield "".join(out) or ":\n\n"
            if not follow and not view.running:
                return


def _news(log: MessageLog, seen: int) -> list[str]:
    """For a client that knows what was shown when there were `seen` messages."""
    fork = log.fork_since(seen) if seen else None
    if fork is None:
        return [_event("message", entry(log, seq), str(seq)) for seq in log.after(seen - 1)]
    last = log.entries[-1]
    rewind = {"seq": fork, "reason": last.reason if isinstance(last, Switch) else ""}
    messages = [_event("message", entry(log, seq), str(seq)) for seq in log.after(fork)]
    return [_event("rewind", rewind, str(fork)), *messages]


def _event(name: str, data: object, key: str | None = None) -> str:
    return (f"id: {key}\n" if key else "") + f"event: {name}\ndata: {json.dumps(data)}\n\n"
