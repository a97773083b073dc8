"""Makes tool calls that other models wrote acceptable to the model that is asked now."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from relay.models.model import ChatMessage

# OpenAI limits an id's length, and Anthropic its characters.
USUAL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


def history_for(
    author: str, messages: Sequence[ChatMessage], id_form: re.Pattern[str] = USUAL_ID
) -> list[dict[str, Any]]:
    """Copies of the messages. Only those of `author` keep their `provider_state`."""
    history: list[dict[str, Any]] = []
    used: set[str] = set()
    awaited: list[tuple[str, str]] = []
    for original in messages:
        message: dict[str, Any] = dict(original)
        state = message.pop("provider_state", None)
        is_own = isinstance(state, dict) and state.get("author") == author
        if is_own:
            message["provider_state"] = state
        if calls := message.get("tool_calls"):
            message["tool_calls"], awaited = [], []
            for call in calls:
                key = call["id"]
                # Some models, such as Kimi, read meaning into the ids that they wrote.
                if not is_own or id_form is not USUAL_ID:
                    key = _acceptable_id(key, id_form, used)
                used.add(key)
                awaited.append((call["id"], key))
                message["tool_calls"].append(_copy(call, key, signed=is_own or not state))
        elif pair := next((p for p in awaited if p[0] == message.get("tool_call_id")), None):
            awaited.remove(pair)
            message["tool_call_id"] = pair[1]
        history.append(message)
    return history


def _acceptable_id(key: str, form: re.Pattern[str], used: set[str]) -> str:
    # The same history always gets the same ids, which keeps the server's cache of it valid.
    while key in used or not form.fullmatch(key):
        key = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:9]
    return key


def _copy(call: dict[str, Any], key: str, *, signed: bool) -> dict[str, Any]:
    # A model may have invented a name that servers refuse to be shown.
    name = _NOT_IN_A_NAME.sub("_", call["function"]["name"])[:64] or "unnamed"
    copy = {**call, "id": key, "function": {**call["function"], "name": name}}
    if not signed:
        copy.pop("extra_content", None)
    return copy
