"""Turns what went wrong with a model's server into an error that names the cause and the fix."""

import json
import re
import ssl
from typing import Any
from urllib.parse import urlsplit

from relay.errors import ModelError, WindowExceededError
from relay.models.apis import APIS
from relay.models.chunks import RefusedCall
from relay.models.clients.endpoint import ModelEndpoint
from relay.net.tls import is_untrusted, tls_reason
from relay.text import clipped
from relay.wording import worded

_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)"
    r"|(?:prompt|input)(?: is| token length)? too long"
    r"|too many tokens"
    r"|input token count.{0,40}exceeds"  # Gemini
    r"|max(?:imum)? (?:allowed )?(?:prompt|input|model) length"  # xAI, vLLM
    r"|reduce the length of the messages"  # Groq
    r"|prompt token count.{0,40}exceeds"  # GitHub Copilot
    r"|exceeded model token limit"  # Kimi
    r"|range of input length"  # Alibaba
    r"|prompt exceeds max length"  # Z.ai
    r"|`inputs` tokens \+ `max_new_tokens`"  # Text Generation Inference
    r"|request_too_large",  # Anthropic
    re.I,
)
_RATE_LIMITED = re.compile(r"rate[ _]limit|throttl|per (?:minute|day)", re.I)
# Groq, Ollama and llama.cpp read the model's call themselves, and fail if they cannot.
_UNREADABLE_CALL = re.compile(
    r"tool_use_failed|output_parse_failed|error parsing tool call|failed to parse tool call", re.I
)
_WORD = re.compile(r"[\w*.+/=-]+")
_TELLING_PART = 8
_QUOTED = 300


def refusal(endpoint: ModelEndpoint, status: int, body: object) -> ModelError:
    error = _refusal(endpoint, status, body)
    error.status = status
    return error


def refused_call(endpoint: ModelEndpoint, body: object) -> RefusedCall | None:
    """The model's mistake, if that is all that the server objects to."""
    if not _UNREADABLE_CALL.search(_cause(body)):
        return None
    written = str(_details(body).get("failed_generation") or "")
    return RefusedCall(_quoted(endpoint, _message_in(body)), written)


def status_in(event: object) -> int:
    """The status of an error that came inside a stream, whose own status was 200."""
    details = _details(event)
    codes = (details.get(name) for name in ("status_code", "code", "status"))
    return next((code for code in codes if isinstance(code, int) and 400 <= code < 600), 500)


def unreachable(endpoint: ModelEndpoint, error: BaseException) -> ModelError:
    failure = _tls_failure(error)
    if failure and not is_untrusted(failure):
        reason = tls_reason(failure, urlsplit(endpoint.url).hostname or "")
        return ModelError(f"Could not connect to {endpoint.url}: {reason}.")
    if failure:
        advice = worded(
            terminal="Set SSL_CERT_FILE to a file with the certificate of its authority.",
            page="The server's owner can trust its authority in the server's configuration.",
        )
        return ModelError(f"The certificate of {endpoint.url} is not trusted. {advice}")
    address = worded(
        terminal=f"--base-url or {APIS[endpoint.api].url_variable}", page="the address"
    )
    advice = f"Check {address}, and that the server is running."
    return ModelError(f"No answer from the model's server at {endpoint.url}. {advice}")


def broke_off(endpoint: ModelEndpoint, reason: str | None = None) -> ModelError:
    why = f" (the server's reason: {_quoted(endpoint, reason)})" if reason else ""
    return ModelError(f"The reply from {endpoint.url} broke off{why}. Try again.")


def not_a_model(endpoint: ModelEndpoint) -> ModelError:
    if endpoint.api == "openai":
        advice = worded(terminal="--base-url", page="the address") + "; most end in /v1"
    else:
        advice = worded(terminal="--base-url and --api", page="the address and the protocol")
    return ModelError(f"{endpoint.url} did not answer as a chat model. Check {advice}.")


def failed(endpoint: ModelEndpoint, said: str) -> ModelError:
    """For a failure that has no HTTP status."""
    if _TOO_LONG.search(said):
        return WindowExceededError(_quoted(endpoint, said))
    return ModelError(f"The request to `{endpoint.model}` failed: {_quoted(endpoint, said)}")


def _refusal(endpoint: ModelEndpoint, status: int, body: object) -> ModelError:
    url, model = endpoint.url, endpoint.model
    variable = worded(terminal=endpoint.key_variable, page="the model's key")
    said, cause = _quoted(endpoint, _message_in(body)), _cause(body)
    if status == 401:
        # Not quoted: servers echo part of the key here.
        return ModelError(f"{url} refused the key (HTTP 401). Check {variable}.")
    if status == 403:
        advice = f"If that is about the key, check {variable}."
        return ModelError(f"{url} refused the request (HTTP 403). It said: {said} {advice}")
    if status != 429 and _TOO_LONG.search(cause) and not _RATE_LIMITED.search(cause):
        return WindowExceededError(said)
    if status == 404:
        hint = " (most end in /v1)" if endpoint.api in ("openai", "responses") else ""
        both = worded(terminal="--model and --base-url", page="the model's name and address")
        return ModelError(
            f"{url} has no model `{model}`, or is the wrong address{hint}. "
            f"Check {both}. It said: {said}"
        )
    # Gemini and xAI answer a wrong key with 400.
    advice = f" Check {variable}." if "api key" in said.lower() else ""
    return ModelError(f"The server of `{model}` answered HTTP {status}: {said}{advice}")


def _details(body: object) -> dict[str, Any]:
    """The innermost error object."""
    if isinstance(body, list) and body:
        return _details(body[0])
    if not isinstance(body, dict):
        return {}
    return _details(body.get("error")) or body


def _cause(body: object) -> str:
    """The message with its codes. The rest of a body may echo the conversation."""
    details = _details(body)
    return f"{details.get('code')} {details.get('type')} {_message_in(body)}"


def _message_in(body: object) -> str:
    if isinstance(body, str) and body.lstrip().startswith(("{", "[")):
        try:
            return _message_in(json.loads(body))
        except (ValueError, RecursionError):
            return body
    if isinstance(body, list) and body:
        return _message_in(body[0])
    if not isinstance(body, dict):
        return str(body or "nothing more")
    # OpenRouter's own message is only "Provider returned error".
    if isinstance(wrapped := body.get("metadata"), dict) and wrapped.get("raw"):
        return f"{wrapped.get('provider_name') or 'The provider'}: {_message_in(wrapped['raw'])}"
    inner = body.get("error") or body.get("message") or body.get("detail")
    return _message_in(inner) if inner else json.dumps(body)


def _quoted(endpoint: ModelEndpoint, said: str) -> str:
    """A server may echo the whole key, a part of it, or its two ends around stars."""
    key = endpoint.key
    parts = [key[at : at + _TELLING_PART] for at in range(len(key) - _TELLING_PART + 1)]

    def masked(match: re.Match[str]) -> str:
        word = match[0]
        is_shortened = word.startswith(key[:3]) and ("**" in word or "..." in word)
        return "***" if is_shortened or any(part in word for part in parts) else word

    if key:
        said = _WORD.sub(masked, said.replace(key, "***")[: 10 * _QUOTED])
    return clipped(" ".join(said.split()), _QUOTED)


def _tls_failure(error: BaseException | None) -> ssl.SSLError | None:
    while error:
        # aiohttp's own errors are of this class too, but lack the code.
        if isinstance(error, ssl.SSLCertVerificationError) and hasattr(error, "verify_code"):
            return error
        error = error.__cause__ or error.__context__
    return None
