"""Reads a list of MCP servers, as Claude Desktop, Cursor and VS Code write it."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from relay.address import AddressError, origin_of
from relay.errors import Fault, ManifestError
from relay.loader.server_secrets import secrets_in
from relay.manifest.model import Manifest, plugin_name
from relay.manifest.plugin import variable
from relay.manifest.server import STDIO, ServerEntry, listed_servers
from relay.manifest.source import Location, lines_of, load
from relay.wording import worded

_SIGN = re.compile(r'"(?:mcpServers|servers)"\s*:\s*[{/]')
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# VS Code allows comments, and a comma before a closing bracket.
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])")
_VARIABLE = re.compile(r"\$\{(?:(env|input):)?([\w./-]+)(?::-([^}]*))?\}")
_EDITORS_OWN = re.compile(r"\$\{(?:command|config|workspaceFolder):\w[^}]*\}")
_FORMS = {
    "args": "a list of texts, each in quotes",
    **dict.fromkeys(("env", "headers"), "an object of texts, each in quotes"),
    **dict.fromkeys(("disabled", "enabled"), "true or false"),
}
_TRANSPORTS = ("stdio", "http", "streamable-http", "streamable_http", "streamableHttp", "sse")


def _as_text(value: Any) -> Any:
    """A fraction is refused, since `3.10` would arrive as `3.1`."""
    if isinstance(value, str):
        value.encode()  # Raises for half a character.
    return json.dumps(value) if isinstance(value, int) else value


_Text = Annotated[str, BeforeValidator(_as_text)]


class _Written(BaseModel):
    """Fields that only another client knows, such as `autoApprove`, have no effect."""

    model_config = ConfigDict(defer_build=True)

    type: _Text = ""
    command: _Text = ""
    args: list[_Text] = []
    env: dict[_Text, _Text | None] = {}
    env_file: _Text = Field("", alias="envFile")
    cwd: _Text = ""
    url: _Text = ""
    server_url: _Text = Field("", alias="serverUrl")
    headers: dict[_Text, _Text] = {}
    disabled: bool = False
    enabled: bool = True


def read_servers(
    text: str, source: str, path: Path | None, environ: Mapping[str, str], depth: int
) -> list[tuple[Manifest, ServerEntry]] | None:
    """None if the text is no such list. A manifest has no commands until its server tells."""
    if not _SIGN.search(text):
        return None
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)
    document, findings = load(text, source, depth)
    entries = listed_servers(document)
    if entries is None or document.keys() & {"apiURL", "openapi"}:
        return None
    servers = []
    for at, entry in entries.items():
        if isinstance(entry, dict):
            entry = {key: value for key, value in entry.items() if value is not None}
        try:
            written = _Written.model_validate(entry)
        except ValidationError as error:
            findings += dict.fromkeys(_explained(at, one) for one in error.errors())
            continue
        if written.disabled or not written.enabled:
            continue
        if fault := _fault_in(written):
            findings.append((at, f"`{at[-1]}` {fault}."))
        else:
            servers.append(_server(plugin_name(at[-1]), written, path, environ))
    if findings:
        lines = lines_of(text, [location for location, _ in findings])
        raise ManifestError([Fault(source, lines[where], message) for where, message in findings])
    return servers


def _explained(at: Location, error: Any) -> tuple[Location, str]:
    if not error["loc"]:
        return at, f"`{at[-1]}` must be an object with a `command` or a `url`."
    key = error["loc"][0]
    return (*at, key), f"`{key}` of `{at[-1]}` must be {_FORMS.get(key, 'text')}."


def _fault_in(written: _Written) -> str | None:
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
    settings = {key: value for key, value in written.env.items() if value is not None}
    env = {key: variables.filled(value) for key, value in settings.items()}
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
    if not all(text.isascii() and text.isprintable() for text in (*headers, *headers.values())):
        problem = "one of its `headers` holds a line break, or a character that is not plain ASCII"
    if "\0" in "".join((command, *args, *env, *env.values())):
        problem = "its entry holds a NUL character"
    if command and cwd and not os.path.isdir(cwd):
        problem = f"its `cwd`, {written.cwd}, is not a folder"
    if editors := _EDITORS_OWN.search(written.model_dump_json()):
        problem = f"only an editor can fill in {editors[0]}; write the value, or ${{NAME}}"
    if written.env_file:
        problem = "Relay reads no `envFile`; put its values in `env`, or write ${NAME} there"
    if variables.missing:
        problem = worded(
            terminal=f"its entry needs the variable {variables.missing[0]}, which is not set",
            page="its entry needs a value that the server was started without",
        )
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
        secrets=secrets_in(env, headers, args, url, variables.used),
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
