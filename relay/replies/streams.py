"""What can be read of a reply that was cut before its end."""

import json
import string
from dataclasses import replace

from relay.documents.formats import stated_format
from relay.net.reply import Reply

EVENT_STREAM = "text/event-stream"
_JSON_LINES = ("ndjson", "jsonl", "json-seq", "stream+json")
_BLANK_LINES = ("\n\n", "\n\r\n", "\r\r")
# The last one stands for a character of which only some bytes arrived.
_IN_A_WORD = string.ascii_letters + string.digits + string.punctuation + "\ufffd"


def whole_part(cut: Reply) -> Reply | None:
    """A stream of text without its unfinished end. None for a document or a file.

    Half an event could pass for a whole one, and half a secret would escape the mask.
    """
    kind = cut.media_type
    is_json_lines = any(word in kind for word in _JSON_LINES)
    is_stream = is_json_lines or kind == EVENT_STREAM or "content-length" not in cut.headers
    if not is_stream or cut.text is None:
        return None
    if kind == EVENT_STREAM:
        text = _through_last(cut.text, *_BLANK_LINES)
    elif is_json_lines or ("json" in kind and _begins_with_a_json_line(cut.text)):
        text = _through_last(cut.text, "\n")
    elif "json" in kind:
        return None
    elif stated_format(kind) in ("csv", "tsv"):
        text = _through_last(cut.text, "\n")
    else:
        text = cut.text.rstrip(_IN_A_WORD)
    headers = {**cut.headers, "content-type": f"{kind or 'text/plain'}; charset=utf-8"}
    return replace(cut, headers=headers, body=text.encode(errors="replace"))


def _through_last(text: str, *ends: str) -> str:
    return text[: max((text.rfind(end) + len(end) for end in ends if end in text), default=0)]


def _begins_with_a_json_line(text: str) -> bool:
    """Docker and Kubernetes, for example, stream lines of JSON as `application/json`."""
    try:
        json.loads(text[: text.index("\n")])
    except (ValueError, RecursionError):
        return False
    return True
