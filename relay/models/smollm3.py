"""What SmolLM3's chat template needs to work here.

As published it reasons by default, leaves the system message open unless tools are given, shows no
earlier tool call, and puts today's date at the start, where it spoils the cached prefix.
"""

import mmap
import re
import struct
from collections.abc import Sequence
from pathlib import Path

from relay.models.model import ChatMessage

_KEY = b"tokenizer.chat_template"
_OVERRIDE = "/system_override"
_HEADER_BYTES = 50_000_000


def mended_template(path: Path) -> str | None:
    """None if the file is another model."""
    # Found by its key, as the `gguf` package takes ten seconds to read a header.
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if (at := data.find(_KEY, 0, _HEADER_BYTES)) < 0:
            return None
        _, length = struct.unpack_from("<IQ", data, at + len(_KEY))
        start = at + len(_KEY) + struct.calcsize("<IQ")
        template = data[start : min(start + length, _HEADER_BYTES)].decode(errors="replace")
    return re.sub(r'\{\{-? "Today Date.*?\}\}', "", template) if _OVERRIDE in template else None


def adapted_messages(messages: Sequence[ChatMessage], *, has_tools: bool) -> list[ChatMessage]:
    chat = [_as_text(message) for message in messages]
    if not chat or chat[0]["role"] != "system":
        chat.insert(0, ChatMessage(role="system", content=""))
    chat[0]["content"] += " /no_think" if has_tools else f" /no_think{_OVERRIDE}"
    return chat


def _as_text(message: ChatMessage) -> ChatMessage:
    content = message["content"] or ""
    if not isinstance(content, str):
        content = "\n".join(part.get("text", "") for part in content)
    if message["role"] == "tool":
        return ChatMessage(role="user", content=f"<tool_response>\n{content}\n</tool_response>")
    for function in (call["function"] for call in message.get("tool_calls", ())):
        written = f'{{"name": "{function["name"]}", "arguments": {function["arguments"]}}}'
        content = f"{content}\n<tool_call>\n{written}\n</tool_call>".lstrip()
    return ChatMessage(role=message["role"], content=content)
