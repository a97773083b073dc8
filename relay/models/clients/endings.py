"""What the reason for a reply's end means, in every protocol."""

import re
from collections.abc import Iterator
from typing import Literal

from relay.models.chunks import Chunk, CutOff, RefusedCall

Ending = Literal["clean", "cut", "bad call", "broken"]

_CLEAN = {"stop", "tool_calls", "tool_call", "function_call", "tool_use"}
_CLEAN |= {"end_turn", "stop_sequence", "eos", "eos_token"}
_CUT = {"length", "max_tokens", "model_length", "content_filter"}
_BAD_CALL = ("malformed_function_call", "unexpected_tool_call")

MALFORMED_CALL = RefusedCall("The provider could not read this call. Write it again.")


def ending_of(reason: str | None, native_reason: str | None = None) -> Ending:
    """An unknown reason is not clean: a call that lost its end may still be a valid write.

    `native_reason` is the provider's own word, where something between has translated it.
    """
    if any(word in f"{reason} {native_reason}".lower() for word in _BAD_CALL):
        return "bad call"
    if re.search("abort|error", str(native_reason).lower()):
        return "broken"
    if str(reason).lower() in _CLEAN:
        return "clean"
    return "cut" if str(reason).lower() in _CUT else "broken"


def after_refusal(call: RefusedCall, *, wrote_text: bool) -> Iterator[Chunk]:
    if wrote_text:
        yield CutOff()  # The text did not end cleanly, so a `!` line at its end must not run.
    yield call
