"""OpenAI's Responses API, for an organisation that may store nothing there."""

import json

from tests.support.providers.stand_in import (
    CACHED,
    COMPLETION,
    PROMPT,
    THOUGHT,
    StandIn,
    halves,
    require,
)


class Responses(StandIn):
    api, model, version, path = "responses", "gpt-6.1-sol", "/v1", "/v1/responses"
    names_events = True

    def check(self, body):
        require(body.get("store") is False, "This organisation may not store responses.")
        require(not body.get("previous_response_id"), "Previous response not found.")
        for field in ("max_tokens", "messages", "stream_options"):
            require(field not in body, f"Unknown parameter: '{field}'.")
        reasoning, awaited = None, set()
        for item in body["input"]:
            if item.get("type") == "reasoning":
                reasoning = item.get("encrypted_content")
                require(reasoning, "Items are not persisted when `store` is set to false.", 404)
                require(reasoning in self.issued.values(), "The content could not be verified.")
            elif item.get("type") == "function_call":
                awaited.add(item["call_id"])
                complaint = "'function_call' was provided without its required 'reasoning' item."
                require(self.issued.get(item["call_id"], reasoning) == reasoning, complaint)
            elif item.get("type") == "function_call_output":
                require(item["call_id"] in awaited, "No tool call found for function call output.")
                awaited.remove(item["call_id"])
        require(not awaited, "No tool output found for function call.")

    def events(self, reply, body):
        for number, event in enumerate(self._events(reply, body)):
            yield {**event, "sequence_number": number}

    def _events(self, reply, body):
        turn = len(self.requests)
        response = {"id": f"resp_{turn}", "object": "response", "created_at": 1, "output": []}
        response |= {"model": self.model, "status": "in_progress"}
        yield {"type": "response.created", "response": response}
        secret = (
            f"secret{turn}" if "reasoning.encrypted_content" in body.get("include", ()) else None
        )
        thought = {"type": "reasoning", "id": f"rs_{turn}", "summary": []}
        done = {"summary": [{"type": "summary_text", "text": THOUGHT}], "encrypted_content": secret}
        items = [(thought, "reasoning_summary_text", THOUGHT, done)]
        if reply.text:
            message = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "content": []}
            done = {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
            items.append((message, "output_text", reply.text, done))
        for index, (name, arguments) in enumerate(reply.calls):
            key, text = f"call_r{turn}_{index}", json.dumps(arguments)
            self.issued[key] = secret
            call = {"type": "function_call", "id": f"fc_{key}", "call_id": key, "name": name}
            done = {"arguments": text}
            items.append(({**call, "arguments": ""}, "function_call_arguments", text, done))
        for index, (item, kind, text, done) in enumerate(items):
            at = {"output_index": index, "item_id": item["id"]}
            at |= {"content_index": 0, "summary_index": 0}
            yield {"type": "response.output_item.added", "item": item, **at}
            for half in halves(text):
                yield {"type": f"response.{kind}.delta", "delta": half, **at}
            yield {"type": "response.output_item.done", "item": item | done, **at}
        if reply.ending == "drop":
            return
        usage = {"input_tokens": PROMPT, "input_tokens_details": {"cached_tokens": CACHED}}
        usage |= {"output_tokens": COMPLETION, "output_tokens_details": {"reasoning_tokens": 5}}
        status = "incomplete" if reply.ending else "completed"
        end = {"status": status, "usage": usage, "output": [i | done for i, _, _, done in items]}
        if reply.ending:
            end["incomplete_details"] = {"reason": reply.ending}
        yield {"type": f"response.{status}", "response": response | end}
