"""A reply that was cut off and the one that continues it are one answer."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from relay.conversation.messages import Compaction, Message, ModelMessage, Resume, Stop

_SHORTEST_RESTART = 20
_FENCE = re.compile(r"(?m)^[ \t]*+(`{3,}+|~{3,}+)([^`\n]*)$")
_BLOCK = re.compile(r"#{1,6} |[-*] |```|~~~|\d{1,3}\. ")
# Scripts that are written without spaces begin at Thai and end before Hangul.
_WORD_START = re.compile(r"""(?![\u0e00-\u0eff\u3000-\u9fff])[\w("“*]""")


def as_continuation(reply: ModelMessage, lead: str, before: Sequence[Message]) -> ModelMessage:
    """`lead` is the white space with which the model began."""
    begun = _cut_off_replies(before)
    if not begun or not reply.text:
        return reply
    joint, text = begun[-1].tail + lead, reply.text
    so_far = texts_of(begun)[-1]
    if len(so_far) >= _SHORTEST_RESTART and text.startswith(so_far):
        # Small models begin again, and so write the same words twice.
        return replace(reply, text=text.removeprefix(so_far), joint="")
    if _is_in_fence(so_far):
        # Told to go on, many models open the code block again.
        reopened = _FENCE.match(text)
        if reopened and (reopened[2].strip() or len(_FENCE.findall(text)) % 2 == 0):
            text = text[reopened.end() + 1 :]
        if reopened and "\n" not in joint:
            joint = "\n"
    elif not joint and _BLOCK.match(text):
        joint = "\n\n"
    elif not joint and _WORD_START.match(text):
        joint = " "
    return replace(reply, text=text, joint=joint)


def texts_of(replies: Iterable[ModelMessage]) -> list[str]:
    texts: list[str] = []
    for reply in replies:
        if texts and reply.joint is not None:
            texts[-1] += reply.joint + reply.text
        elif reply.text:
            texts.append(reply.text)
    return texts


def _cut_off_replies(messages: Sequence[Message]) -> list[ModelMessage]:
    replies: list[ModelMessage] = []
    for message in reversed(messages):
        if isinstance(message, ModelMessage) and message.cut_off and not message.calls:
            replies += [message] if message.text else []
        elif not isinstance(message, Stop | Resume | Compaction):
            break
    return replies[::-1]


def _is_in_fence(text: str) -> bool:
    opened = ""
    for marks, info in _FENCE.findall(text):
        if not opened:
            opened = marks
        elif marks.startswith(opened) and not info.strip():
            opened = ""
    return bool(opened)
