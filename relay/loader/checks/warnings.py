"""What is valid in a manifest but is likely a slip, or makes models do worse."""

import re
from collections.abc import Iterator

from relay.manifest.model import CALL, STEPS, Command, Manifest
from relay.names import closest
from relay.replies.lookups import arguments_in
from relay.text import listed

_METHODS = (
    *("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE", "QUERY", "SEARCH"),
    *("PROPFIND", "PROPPATCH", "MKCOL", "MKCALENDAR", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT"),
)
_LISTS = re.compile(r"(?i)(?:^|[\W_])(?:list|search|find|all)(?:$|[\W_])")


def warnings(manifest: Manifest) -> Iterator[str]:
    if not manifest.description.strip():
        yield "The plugin has no `description`, so a model cannot tell what it is for."
    for command in manifest.commands:
        if command.method not in (*_METHODS, CALL, STEPS):
            near = closest(command.method, _METHODS)
            guess = f"; did you mean `{near}`?" if near else ", and is sent as it is."
            yield f"The method `{command.method}` of {command.name} is not a known one{guess}"
    commands = [command for command in manifest.commands if not command.hidden]
    for advice, found in (
        ("No `description` to choose by", [c for c in commands if not c.description.strip()]),
        (
            "An endpoint's `/:name` is sent as it is; a path argument is `{name}`",
            [c for c in commands if "/:" in c.endpoint],
        ),
        (
            "The format is spelled `date-time`",
            [
                c
                for c in commands
                if any((a.format or "").lower() in ("datetime", "date_time") for a in c.args)
            ],
        ),
        (
            "An argument that no step uses is dropped",
            [c for c in commands if c.steps and _drops_argument(c)],
        ),
        ("No example, which small models need", [c for c in commands if not c.examples]),
        (
            "A list with no `response.select` may flood the model",
            [] if manifest.service else [c for c in commands if _is_unshaped_list(c)],
        ),
    ):
        if found:
            yield f"{advice}: {listed([command.name for command in found], 8)}."


def _drops_argument(command: Command) -> bool:
    expressions = [one for step in command.steps for one in step.arguments.values()]
    used = [arguments_in(one) for one in (*expressions, command.response.select) if one]
    return not all(any(names is None or a.name in names for names in used) for a in command.args)


def _is_unshaped_list(command: Command) -> bool:
    replies = [example.reply for example in command.examples if example.reply is not None]
    if (
        command.response.select
        or command.steps
        or command.effect != "read"
        or any(isinstance(r, str) for r in replies)
    ):
        return False
    named = _LISTS.search(command.name) or _LISTS.match(command.description)
    return bool(command.pagination or named or any(isinstance(reply, list) for reply in replies))
