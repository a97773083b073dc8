"""OpenAI's Chat Completions, and the dialects of four other providers."""

import json
import re
from itertools import pairwise

from tests.support.providers.stand_in import (
    CACHED,
    COMPLETION,
    PROMPT,
    THOUGHT,
    RefusalError,
    StandIn,
    halves,
    require,
)

COST = 0.0021


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


class OpenAI(StandIn):
    api, model, version, path = "openai", "gpt-5.2", "/v1", "/v1/chat/completions"
    usage = {"prompt_tokens_details": {"cached_tokens": CACHED}}

    def check(self, body):
        awaited = []
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in awaited, "'tool' must respond to 'tool_calls'")
                awaited.remove(message["tool_call_id"])
                continue
            require(not awaited, "'tool_calls' must be followed by tool messages")
            for call in message.get("tool_calls", ()):
                require(len(call["id"]) <= 40, "Invalid 'id': string too long")
                require(re.fullmatch(r"[\w-]{1,64}", call["function"]["name"]), "Invalid 'name'")
                awaited.append(call["id"])
        require(not awaited, "'tool_calls' must be followed by tool messages")
        self.check_dialect(body, [m for m in body["messages"] if m["role"] == "assistant"])

    def check_dialect(self, body, replies):
        advice = "Use 'max_completion_tokens' instead."
        require("max_tokens" not in body, f"Unsupported parameter: 'max_tokens'. {advice}")

    def call_id(self, index):
        return f"call_{type(self).__name__}_{len(self.requests)}_{index}"

    def reasoning(self, first_call):
        return []

    def events(self, reply, body):
        yield chunk(role="assistant", content="")
        yield from self.reasoning(self.call_id(0))
        yield from (chunk(content=half) for half in halves(reply.text))
        for index, (name, arguments) in enumerate(reply.calls):
            start = {"index": index, "id": self.call_id(index), "function": {"name": name}}
            yield chunk(tool_calls=[start])
            for half in halves(json.dumps(arguments)):
                yield chunk(tool_calls=[{"index": index, "function": {"arguments": half}}])
        if reply.ending == "drop":
            return
        yield chunk(reply.ending or ("tool_calls" if reply.calls else "stop"))
        if self.counts(body):
            usage = {"prompt_tokens": PROMPT, "completion_tokens": COMPLETION, **self.usage}
            yield {"choices": [], "usage": usage}
        yield "[DONE]"

    def counts(self, body):
        return body.get("stream_options", {}).get("include_usage")


class DeepSeek(OpenAI):
    model, usage = "deepseek-v4-pro", {"prompt_cache_hit_tokens": CACHED}

    def check_dialect(self, body, replies):
        complaint = "The `reasoning_content` in the thinking mode must be passed back to the API."
        for reply in replies:
            require(reply.get("reasoning_content") or "tool_calls" not in reply, complaint)
            for call in reply.get("tool_calls", ()):
                if call["id"] in self.issued:
                    require(reply["reasoning_content"] == self.issued[call["id"]], complaint)

    def reasoning(self, first_call):
        self.issued[first_call] = THOUGHT
        return [chunk(content=None, reasoning_content=half) for half in halves(THOUGHT)]


class OpenRouterGemini(OpenAI):
    model, usage = "google/gemini-3-pro", {**OpenAI.usage, "cost": COST}

    def check_dialect(self, body, replies):
        for reply in replies:
            for call in reply.get("tool_calls", ()):
                if call["id"] in self.issued:
                    is_kept = reply.get("reasoning_details") == self.issued[call["id"]]
                    require(is_kept, "Function call is missing a thought_signature.")

    def reasoning(self, first_call):
        text = {"type": "reasoning.text", "index": 0, "format": "google-gemini-v1"}
        signed = {"type": "reasoning.encrypted", "index": 0, "id": first_call, "data": "c2lnbmVk"}
        self.issued[first_call] = [{**text, "text": THOUGHT}, signed]
        for half in halves(THOUGHT):
            yield chunk(reasoning=half, reasoning_details=[{**text, "text": half}])
        yield chunk(reasoning_details=[signed])

    def error(self, refusal):
        raw = json.dumps({"error": {"code": refusal.status, "message": refusal.message}})
        metadata = {"raw": raw, "provider_name": "Google"}
        error = {"message": "Provider returned error", "code": refusal.status, "metadata": metadata}
        return {"error": error}


class Mistral(OpenAI):
    model = "mistral-large-latest"

    def check_dialect(self, body, replies):
        fields = [*body, *(field for reply in replies for field in reply)]
        for field in {"stream_options", "reasoning_content", "reasoning_details"} & {*fields}:
            detail = {"type": "extra_forbidden", "loc": ["body", field]}
            raise RefusalError({"detail": [detail]}, 422)
        for before, after in pairwise(message["role"] for message in body["messages"]):
            require((before, after) != ("tool", "user"), "Unexpected role 'user' after role 'tool'")
        for call in (call for reply in replies for call in reply.get("tool_calls", ())):
            rule = "must be a-z, A-Z, 0-9, with a length of 9."
            is_short = re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"])
            require(is_short, f"Tool call id was {call['id']} but {rule}")

    def call_id(self, index):
        return f"Mis{len(self.requests):03}{index:03}"

    def counts(self, body):
        return True

    def reasoning(self, first_call):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}
        return [chunk(content=[thinking])]

    def error(self, refusal):
        return {"object": "error", "message": refusal.message, "type": "invalid_request_error"}


class Groq(OpenAI):
    model = "openai/gpt-oss-120b"

    def check_dialect(self, body, replies):
        for field in (field for reply in replies for field in reply):
            is_known = field in ("role", "content", "tool_calls", "reasoning")
            require(is_known, f"property '{field}' is unsupported")

    def reasoning(self, first_call):
        return [chunk(reasoning=half, channel="analysis") for half in halves(THOUGHT)]

    def events(self, reply, body):
        if reply.ending != "tool_use_failed":
            yield from super().events(reply, body)
            return
        yield chunk(content=reply.text)
        error = self.error(failed_call())
        yield {"error": {**error["error"], "status_code": 400}}


def failed_call():
    message = "Tool call validation failed: missing properties: 'id'"
    return RefusalError(message, code="tool_use_failed", failed_generation='{"name": "notes__get"}')
