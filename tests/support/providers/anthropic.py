"""Anthropic's Messages API."""

import json
import re

from tests.support.providers.stand_in import (
    CACHED,
    COMPLETION,
    PROMPT,
    THOUGHT,
    StandIn,
    halves,
    require,
)


class Anthropic(StandIn):
    api, model, path = "anthropic", "claude-sonnet-4-6", "/v1/messages"
    key_header, key_prefix = "x-api-key", ""
    names_events = True

    def check(self, body):
        require("max_tokens" in body, "max_tokens: Field required")
        for field in ("stop", "stream_options", "max_completion_tokens", "response_format"):
            require(field not in body, f"{field}: Extra inputs are not permitted")
        require(json.dumps(body).count('"cache_control"') <= 4, "At most 4 cache_control blocks")
        awaited, seen = set(), set()
        for message in body["messages"]:
            require(message["role"] in ("user", "assistant"), "Unexpected role")
            blocks = message["content"]
            require(blocks, "messages must have non-empty content")
            results = {block.get("tool_use_id") for block in blocks[: len(awaited)]}
            require(results == awaited, "`tool_use` ids without `tool_result` blocks right after")
            awaited = set()
            for block in blocks:
                self._check_block(block, blocks[0])
                if block["type"] == "tool_use":
                    require(block["id"] not in seen, "`tool_use` ids must be unique")
                    seen.add(block["id"])
                    awaited.add(block["id"])

    def _check_block(self, block, first):
        if block["type"] == "text":
            require(block["text"].strip(), "text content blocks must be non-empty")
        elif block["type"] == "thinking":
            is_whole = block["thinking"] == THOUGHT and block["signature"] in self.issued.values()
            require(is_whole, "Invalid `signature` in `thinking` block")
        elif block["type"] == "tool_use":
            require(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), "id: should match pattern")
            require(isinstance(block["input"], dict), "input: should be a valid dictionary")
            if signature := self.issued.get(block["id"]):
                require(first.get("signature") == signature, "Expected `thinking`")

    def error(self, refusal):
        return {"type": "error", **super().error(refusal)}

    def events(self, reply, body):
        turn = len(self.requests)
        cached = CACHED if "cache_control" in json.dumps(body) else 0
        usage = {"input_tokens": PROMPT - cached, "cache_read_input_tokens": cached}
        message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "content": []}
        message |= {"model": self.model, "usage": {**usage, "output_tokens": 1}}
        yield {"type": "message_start", "message": message}
        yield {"type": "ping"}
        thinking = _deltas("thinking", "thinking", THOUGHT)
        thinking.append({"type": "signature_delta", "signature": f"signed{turn}"})
        blocks = [({"type": "thinking", "thinking": "", "signature": ""}, thinking)]
        if reply.text:
            blocks.append(({"type": "text", "text": ""}, _deltas("text", "text", reply.text)))
        for index, (name, arguments) in enumerate(reply.calls):
            call = {"type": "tool_use", "id": f"toolu_{turn}_{index}", "name": name, "input": {}}
            self.issued[call["id"]] = f"signed{turn}"
            blocks.append((call, _deltas("input_json", "partial_json", json.dumps(arguments))))
        for index, (block, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        if reply.ending == "overloaded":
            yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
        elif reply.ending != "drop":
            end = {"stop_reason": reply.ending or ("tool_use" if reply.calls else "end_turn")}
            yield {"type": "message_delta", "delta": end, "usage": {"output_tokens": COMPLETION}}
            yield {"type": "message_stop"}


def _deltas(kind, field, text):
    return [{"type": f"{kind}_delta", field: half} for half in halves(text)]
