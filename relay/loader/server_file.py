"""Reads a list of MCP servers, as Claude Desktop, Cursor and VS Code write it."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from relay.address import AddressError, origin_of
from relay.errors import Fault, ManifestError
from relay.manifest.model import Manifest, plugin_name
from relay.manifest.plugin import variable
from relay.manifest.server import STDIO, ServerEntry, listed_servers
from relay.manifest.source import Location, lines_of, load
from relay.text import CONTROL

_SIGN = re.compile(r'"(?:mcpServers|servers)"\s*:\s*\{')
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# VS Code allows comments, and a comma before a closing bracket.
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])")
_VARIABLE = re.compile(r"\$\{(?:(env|input):)?([\w./-]+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential|auth|cookie|(?:\b|_)pat\b")
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.~-]{20,}")
_PLACE = re.compile(r"[/~]|\.\.?[/\\]|[A-Za-z]:[/\\]|\w+://")
_SHORTEST_SECRET = 6
_TRANSPORTS = ("stdio", "http", "streamable-http", "streamable_http", "streamableHttp", "sse")


class _Written(BaseModel):
    """Fields that only another client knows, such as `autoApprove`, have no effect."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str | bool | None] = {}
    env_file: str = Field("", alias="envFile")
    cwd: str | None = None
    url: str = ""
    server_url: str = Field("", alias="serverUrl")
    headers: dict[str, str] = {}
    disabled: bool = False


def read_servers(
    text: str, source: str, path: Path | None, environ: Mapping[str, str], depth: int
) -> list[tuple[Manifest, ServerEntry]] | None:
    """None if the text is no such list. A manifest has no commands until its server tells."""
    if not _SIGN.search(text) or re.search(r'"(?:apiURL|openapi)"\s*:', text):
        return None
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
    document, findings = load(text, source, depth)
    if not (listed := listed_servers(document)):
        return None
    at, entries = listed
    servers = []
    for name, entry in entries.items():
        try:
            written = _Written.model_validate(entry)
        except ValidationError as error:
            findings += (_explained((*at, name), one) for one in error.errors())
            continue
        if fault := _fault_in(written):
            findings.append(((*at, name), f"`{name}` {fault}."))
        elif not written.disabled:
            servers.append(_server(plugin_name(name), written, path, environ))
    if findings:
        lines = lines_of(text, [location for location, _ in findings])
        raise ManifestError([Fault(source, lines[where], message) for where, message in findings])
    return servers


def _explained(at: Location, error: Any) -> tuple[Location, str]:
    field_name = error["loc"][0] if error["loc"] else None
    forms = {
        "args": "a list of texts",
        "env": "an object of texts",
        "headers": "an object of texts",
        "disabled": "true or false",
    }
    if field_name is None:
        return at, f"`{at[-1]}` must be an object with a `command` or a `url`."
    return (
        *at,
        field_name,
    ), f"`{field_name}` of `{at[-1]}` must be {forms.get(field_name, 'text')}."


def _fault_in(written: _Written) -> str | None:
    if written.disabled:
        return None
    if bool(written.command) == bool(written.url or written.server_url):
        return "needs either a `command` or a `url`"
    if written.type and written.type not in _TRANSPORTS:
        return "has a `type` that Relay does not speak; use stdio, http or sse"
    return None


@dataclass
class _Variables:
    """Fills in `${NAME}`, and remembers what that brought in."""

    plugin: str
    folder: Path
    environ: Mapping[str, str]
    used: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def filled(self, text: str) -> str:
        return _VARIABLE.sub(self._value, text)

    def _value(self, match: re.Match[str]) -> str:
        kind, name, default = match.groups()
        folder = self.folder.parent if self.folder.name in (".vscode", ".cursor") else self.folder
        editors = {
            "workspaceFolder": str(folder),
            "workspaceFolderBasename": folder.name,
            "userHome": os.path.expanduser("~"),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if not kind and name in editors:
            return editors[name]
        name = variable(self.plugin, name) if kind == "input" else name
        if value := self.environ.get(name):
            self.used.append(value)
            return value
        if default is None and name not in self.environ:
            self.missing.append(name)
        return default or ""


def _server(
    name: str, written: _Written, path: Path | None, environ: Mapping[str, str]
) -> tuple[Manifest, ServerEntry]:
    folder = Path(os.path.abspath(path.parent if path else "."))
    variables, address = _Variables(name, folder, environ), written.url or written.server_url
    settings = {k: json.dumps(v) if isinstance(v, bool) else v for k, v in written.env.items()}
    env = {key: variables.filled(value) for key, value in settings.items() if value is not None}
    headers = {key: variables.filled(value) for key, value in written.headers.items()}
    args, url = tuple(map(variables.filled, written.args)), variables.filled(address).strip()
    command = os.path.expanduser(variables.filled(written.command))
    cwd = written.cwd and str(folder / os.path.expanduser(variables.filled(written.cwd)))
    identity = hashlib.sha256(f"{folder}\n{name}\n{written.model_dump_json()}".encode()).hexdigest()

    # The path of an address may hold a key, so only the origin is ever shown.
    api_url, problem = f"{STDIO}{identity[:12]}", None
    try:
        if address:
            origin = origin_of(url)
            api_url = f"{origin.scheme}://{origin.authority}"
    except AddressError as error:
        problem = f"its `url` {error}"
    if any(map(CONTROL.search, (*headers, *headers.values()))):
        problem = "one of its `headers` holds a line break or control character"
    if written.env_file:
        problem = "Relay reads no `envFile`; put its values in `env`, or write ${NAME} there"
    if variables.missing:
        problem = f"its entry needs the variable {variables.missing[0]}, which is not set"
    assignments = [f"{key}={value}" for key, value in settings.items()]
    entry = ServerEntry(
        identity=identity,
        written=_shown(address, written, assignments),
        command=command,
        args=args,
        env=env,
        cwd=cwd or None,
        url=url,
        headers=headers,
        secrets=tuple(set(_secrets(env, headers, args, url, variables.used))),
        needs_trust=bool(command or variables.used or variables.missing),
        problem=problem and f"The MCP server {name} cannot be used: {problem}.",
    )
    transport = "sse" if written.type == "sse" else "http"
    head = {"name": name, "apiURL": api_url, "mcp": transport, "private": True}
    if address and "authorization" not in map(str.lower, headers):
        # Only the server can tell whether it wants a sign-in.
        head["auth"] = {"type": "oauth2", "optional": True}
    return Manifest.model_validate(head), entry


def _shown(address: str, written: _Written, assignments: list[str]) -> str:
    if address:
        return " ".join([address, *(f"{key}: {value}" for key, value in written.headers.items())])
    line = shlex.join([*assignments, written.command, *written.args])
    return f"{line} (in {written.cwd})" if written.cwd else line


def _secrets(
    env: Mapping[str, str],
    headers: Mapping[str, str],
    args: tuple[str, ...],
    url: str,
    used: list[str],
) -> Iterator[str]:
    """The file does not say which values are secret. Masking a folder or a region would do harm."""
    flags = [arg.partition("=")[::2] for arg in args if arg.startswith("-") and "=" in arg]
    flags += [pair for pair in pairwise(args) if pair[0].startswith("-")]
    named = [*env.items(), *headers.items(), *flags, *parse_qsl(url.partition("?")[2])]
    found = [value for name, value in named if _SECRET_NAME.search(name)]
    found += [value for value in (*env.values(), *headers.values()) if _TOKEN.fullmatch(value)]
    found += [part for part in url.split("/")[3:] if _TOKEN.fullmatch(part)]
    found = [re.sub(r"(?i)^(?:bearer|basic|token) ", "", value) for value in (*found, *used)]
    for value in (*env.values(), *args):
        found += re.findall(r"://[^/:@\s]*:([^/@\s]+)@", value)
    return (v for v in found if len(v) >= _SHORTEST_SECRET and not _PLACE.match(v))
