"""A conversation as server-sent events.

A message's id is its `seq`. Prose has the id `SEQ.OFFSET`, a place in the message that is being
written. So a client can resume from any event.
"""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

from relay.conversation.messages import Message
from relay.conversation.records import shown_entry
from relay.service.turns.runner import View

_ID = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?")


def entry(seq: int, message: Message) -> dict[str, Any]:
    return {"seq": seq, **shown_entry(message)}


async def events(views: AsyncGenerator[View], last_id: str, *, follow: bool) -> AsyncIterator[str]:
    seq = offset = 0
    if match := _ID.fullmatch(last_id):
        seq, offset = (int(match[1]), int(match[2])) if match[2] else (int(match[1]) + 1, 0)
    state = None
    async with aclosing(views):
        async for view in views:
            out = []
            for message in view.messages[seq:]:
                out.append(_event("message", entry(seq, message), str(seq)))
                seq, offset = seq + 1, 0
            if len(view.draft) < offset:
                offset = 0  # Another process has begun the reply again.
            if len(view.draft) > offset and seq == len(view.messages):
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


def _event(name: str, data: object, key: str | None = None) -> str:
    return (f"id: {key}\n" if key else "") + f"event: {name}\ndata: {json.dumps(data)}\n\n"
