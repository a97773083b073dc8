"""Finds a request that may be a login. Only its author can tell, so it gets a note."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from relay.importers.recorded.samples import Sample
from relay.importers.recorded.screening import Screen

_PASSWORD = re.compile(r"(?i)(pass(word|wd)?|pwd)\]?$")
_USERNAME = re.compile(r"(?i)user|mail|login|account|name")


def login_notes(
    calls: Mapping[str, Sequence[Sample]], prefix: str, screen: Screen
) -> Iterator[str]:
    for command, (sample, *_) in calls.items():
        if sample.method != "POST" or not (body := sample.body) or "{" in sample.endpoint:
            continue
        names = body.value if isinstance(body.value, dict) else dict(body.fields)
        fields = list(filter(screen.passes, names))
        if not (password := next(filter(_PASSWORD.search, fields), None)):
            continue
        auth = {
            "type": "login",
            "endpoint": sample.endpoint.removeprefix(prefix),
            "body": body.kind,
        }
        fields.remove(password)
        if username := next(filter(_USERNAME.search, fields), None):
            auth["username"] = username
        yield (
            f"If `{command}` is the login, delete that command and let Relay log in: "
            f'"auth": {json.dumps(auth | {"password": password})}. '
            "Add `token` there if the reply holds one in place of a cookie."
        )
