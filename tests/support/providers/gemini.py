"""Google's Gemini API."""

from base64 import urlsafe_b64encode

from tests.support.providers.stand_in import (
    CACHED,
    COMPLETION,
    PROMPT,
    THOUGHT,
    StandIn,
    halves,
    require,
)

_UNSIGNED = urlsafe_b64encode(b"skip_thought_signature_validator").decode()
_FIELDS = {"contents", "systemInstruction", "tools", "toolConfig", "generationConfig"}


class Gemini(StandIn):
    api, model = "gemini", "gemini-3-pro-preview"
    path = f"/v1beta/models/{model}:streamGenerateContent"
    key_header, key_prefix = "x-goog-api-key", ""

    def check(self, body):
        require(body.keys() <= _FIELDS, "Invalid JSON payload received. Unknown name")
        awaited = []
        for content in body["contents"]:
            require(content["role"] in ("user", "model"), "Please use a valid role: user, model.")
            require(parts := content["parts"], "contents.parts must not be empty.")
            results = [p["functionResponse"]["name"] for p in parts if "functionResponse" in p]
            require(results == awaited, "Function responses must match the function calls.")
            calls = [part for part in parts if "functionCall" in part]
            awaited = [call["functionCall"]["name"] for call in calls]
            if calls:
                signature = calls[0].get("thoughtSignature")
                require(signature, "Function call is missing a thought_signature.")
                require(signature in (_UNSIGNED, *self.issued.values()), "Corrupted signature.")

    def error(self, refusal):
        error = {"code": refusal.status, "message": refusal.message, "status": "INVALID_ARGUMENT"}
        return {"error": error}

    def events(self, reply, body):
        turn = len(self.requests)
        parts = [{"text": THOUGHT, "thought": True}]
        parts += [{"text": half} for half in halves(reply.text) if half]
        # A call has no id, and only the first of a reply is signed.
        calls = [{"functionCall": {"name": name, "args": args}} for name, args in reply.calls]
        if calls:
            self.issued[turn] = urlsafe_b64encode(f"signed{turn}".encode()).decode()
            calls[0]["thoughtSignature"] = self.issued[turn]
        yield from (self._event(part) for part in (*parts, *calls))
        if reply.ending != "drop":
            yield self._event({"text": ""}, finishReason=reply.ending or "STOP")

    def _event(self, part, **more):
        usage = {"promptTokenCount": PROMPT, "cachedContentTokenCount": CACHED}
        usage |= {"candidatesTokenCount": COMPLETION - 5, "thoughtsTokenCount": 5}
        candidate = {"content": {"role": "model", "parts": [part]}, "index": 0, **more}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": self.model}
