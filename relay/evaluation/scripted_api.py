"""An API that gives written replies, so that a whole turn can run without sending anything."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import parse_qsl

import httpx

from relay.errors import RelayError
from relay.text import clipped

_FORM = re.compile(r"([A-Za-z]+) +(/[^?]*)(?:\?(.*))?")


class ScriptedApi:
    """Each key is `METHOD /path?name=value`, where `*` matches anything. The first match wins."""

    def __init__(self, replies: Mapping[str, Any]) -> None:
        self._routes = []
        for key, reply in replies.items():
            if not (parts := _FORM.fullmatch(key.strip())):
                raise RelayError(f"`{clipped(key)}` in `api` must look like `GET /items?q=tea`.")
            self._routes.append((parts[1], parts[2], parse_qsl(parts[3] or ""), reply))

    def __call__(self, request: httpx.Request) -> httpx.Response:
        given = request.url.params
        for method, path, query, reply in self._routes:
            # The path may leave out the part that is in `apiURL`.
            is_there = method.upper() == request.method and _matches(request.url.path, f"*{path}")
            if is_there and all(k in given and _matches(given[k], value) for k, value in query):
                if isinstance(reply, str):
                    return httpx.Response(200, text=reply)
                return httpx.Response(200, json=reply)
        return httpx.Response(404, text="Not found")


def _matches(text: str, pattern: str) -> bool:
    return fnmatchcase(text.lower(), pattern.lower().replace("[", "[[]"))
