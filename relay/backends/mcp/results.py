"""A tool's result as a model reads it. Each part is shaped as an API's reply would be."""

import base64
import mimetypes
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from relay.backends.http.reply_reader import ReplyReader
from relay.net.reply import Reply
from relay.replies.output import Output
from relay.text import compact_json, read_json

_JSON = "application/json"


def output_of(result: dict[str, Any], reader: ReplyReader) -> Output:
    """`result` is a `CallToolResult` as JSON."""
    blocks, is_error = result.get("content") or [], bool(result.get("isError"))
    rules = reader.plan.entry.command.response
    wants_data = bool(reader.plan.wants_all or rules.select or rules.hide)
    replies = _text_replies(blocks, result.get("structuredContent"), wants_data)
    replies += _other_replies([block for block in blocks if block["type"] != "text"])
    reader = replace(reader, is_alone=len(replies) == 1)
    outputs = [_output(reply, reader, is_error) for reply in replies or [_reply("", "text/plain")]]
    if len(outputs) == 1:
        return outputs[0]
    data = [one for one in outputs if one.whole and one.whole.content_type == _JSON]
    return Output(
        "failed" if any(one.status == "failed" for one in outputs) else "ok",
        "\n".join(one.text for one in outputs),
        # A step, or `commands all`, reads the data and not the words around it.
        whole=data[0].whole if reader.plan.wants_all and len(data) == 1 else None,
        files=[file for one in outputs for file in one.files],
        notes=[note for one in outputs for note in one.notes],
    )


def _output(reply: Reply, reader: ReplyReader, is_error: bool) -> Output:
    is_file = "content-disposition" in reply.headers
    value = reader.value(reply)
    if is_error or reader.failed(reply, value):
        return reader.failure(reply, value, "The tool failed")
    if not reply.body.strip():
        return Output("ok", reader.plan.entry.command.response.empty or "Success (no content).")
    output = reader.success(reply, value)
    if is_file and output.whole and output.whole not in output.files:
        files, notes = [*output.files, output.whole], [*output.notes, f"Kept as {output.whole}."]
        return replace(output, files=files, notes=notes)
    return output


def _text_replies(blocks: list[dict[str, Any]], structured: Any, wants_data: bool) -> list[Reply]:
    """Servers send a list as one part for each item. Only `structured` shows a short one."""
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    is_json, items = list(map(_holds_json, texts)), _wrapped_list(structured)
    if texts and all(is_json) and (len(texts) > 1 or (items and items == [read_json(texts[0])])):
        return [_reply(f"[{','.join(texts)}]", _JSON)]
    kinds = (_JSON if one else "text/plain" for one in is_json)
    replies = [_reply(text, kind) for text, kind in zip(texts, kinds, strict=True)]
    # The text usually says the same, and has every digit of a number.
    if not structured or any(is_json):
        return replies
    if items == [] and not blocks:
        return [_reply("[]", _JSON)]
    if not _is_repeated(structured, texts, blocks):
        return [*([] if wants_data else replies), _reply(compact_json(structured), _JSON)]
    if wants_data and items and items != blocks:
        return [_reply(compact_json(items), _JSON)]
    return replies


def _other_replies(blocks: list[dict[str, Any]]) -> Iterator[Reply]:
    for block in blocks:
        part = block.get("resource", block)
        kind = part.get("mimeType") or ("text/plain" if "text" in part else "")
        name = part.get("uri") or block["type"] + (mimetypes.guess_extension(kind) or "")
        if block["type"] == "resource_link":
            about = filter(None, (block.get("name"), block.get("description")))
            yield _reply(f"Link: {block['uri']} ({'; '.join(about)})", "text/plain")
        elif "text" in part:
            yield _reply(part["text"], kind, name)
        else:
            try:
                data = base64.b64decode(part.get("data") or part.get("blob") or "")
            except ValueError:
                yield _reply(f"A file of the type {kind} could not be decoded.", "text/plain")
            else:
                yield _reply(data, kind or "application/octet-stream", name)


def _reply(content: str | bytes, kind: str, file_name: str | None = None) -> Reply:
    headers = {"content-type": kind}
    if isinstance(content, str):
        content = content.encode(errors="replace")
        headers["content-type"] = f"{kind.partition(';')[0]}; charset=utf-8"
    if file_name:
        headers["content-disposition"] = f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"
    return Reply(200, "/result", headers, content)


def _holds_json(text: str) -> bool:
    try:
        return text.lstrip().startswith(("{", "[")) and read_json(text) is not None
    except (ValueError, RecursionError):
        return False


def _wrapped_list(structured: Any) -> list[Any] | None:
    """The protocol wants an object, so SDKs put a list in its field `result`."""
    is_wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
    return structured["result"] if is_wrapped and isinstance(structured["result"], list) else None


def _is_repeated(structured: Any, texts: list[str], blocks: list[dict[str, Any]]) -> bool:
    """SDKs wrap a plain result, or the parts themselves, in an object of one field."""
    if not isinstance(structured, dict) or len(structured) != 1 or not blocks:
        return False
    [value] = structured.values()
    items = value if isinstance(value, list) else [value]
    words = [item if isinstance(item, str) else compact_json(item) for item in items]
    return items == blocks or (bool(texts) and words == texts)
