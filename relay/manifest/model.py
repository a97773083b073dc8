"""A manifest as typed values.

`schemas/manifest.schema.json` says what is required. Every field here has a default, so that a
faulty manifest can still be searched for its other faults.
"""

import hashlib
import re
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from relay.manifest.effects import Effect, strongest
from relay.manifest.templates import Slot, parts_of
from relay.names import fold

Place = Literal["path", "query", "header", "cookie", "body"]
Type = Literal["string", "numeric", "number", "integer", "boolean", "array", "object", "file"]
Style = Literal[
    "form",
    "simple",
    "label",
    "matrix",
    "spaceDelimited",
    "pipeDelimited",
    "tabDelimited",
    "deepObject",
    "json",
]
BodyKind = Literal["json", "form", "multipart", "raw"]

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
BUILTIN = "builtin:"
CALL = "CALL"
"""In place of an HTTP method, for an MCP server's tool."""
STEPS = "STEPS"
"""In place of an HTTP method, for a command that calls others."""
RESERVED_NAMES = ("assets", "commands")
SECRET_NAMES = ("token", "username", "password")
CLIENT_NAMES = ("client_id", "client_secret")
CERTIFICATE = "certificate"

_BOUNDS = {"string": ("minLength", "maxLength"), "array": ("minItems", "maxItems")}
_EFFECTS: dict[str, Effect] = {"GET": "read", "HEAD": "read", "DELETE": "destructive"}


class Node(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Value(Node):
    """What a value may be. On its own it describes the items of an array."""

    type: Type | None = None
    description: str = ""
    min: int | float | None = None
    max: int | float | None = None
    enum: list[Any] | None = None
    pattern: str | None = None
    format: str | None = None
    items: "Value | None" = None
    encoding: Literal["base64"] | None = None
    full_schema: dict[str, Any] | None = Field(default=None, alias="schema")

    @field_validator("min", "max")
    @classmethod
    def _whole(cls, bound: float | None) -> float | None:
        return int(bound) if isinstance(bound, float) and bound.is_integer() else bound

    @cached_property
    def json_schema(self) -> dict[str, Any]:
        if self.type == "file":
            return {"type": ["string", "object"], "format": "file"}
        kind = "number" if self.type == "numeric" else self.type or self._implied_type()
        low, high = _BOUNDS.get(kind or "", ("minimum", "maximum"))
        short = {
            "type": kind,
            low: self.min,
            high: self.max,
            "enum": self.enum,
            "pattern": self.pattern,
            "format": self.format,
            "items": self.items and self.items.json_schema,
        }
        return {k: v for k, v in short.items() if v is not None} | (self.full_schema or {})

    @property
    def takes_files(self) -> bool:
        return self.type == "file" or (self.items is not None and self.items.takes_files)

    def _implied_type(self) -> str | None:
        if self.full_schema is not None or not all(isinstance(v, str) for v in self.enum or ()):
            return None
        return "array" if self.items else "string"


class Argument(Value):
    name: str = ""
    required: bool = False
    default: Any = None
    const: Any = None
    generate: Literal["uuid", "now"] | None = None
    place: Place | None = Field(default=None, alias="in")
    wire: str | None = None
    style: Style | None = None
    explode: bool | None = None
    slashes: bool = False
    lookup: str | None = Field(default=None, alias="from")
    """The read that supplies its values: a command of the same plugin, and any fixed arguments."""

    @property
    def wire_name(self) -> str:
        return self.name if self.wire is None else self.wire

    @property
    def has_default(self) -> bool:
        return "default" in self.model_fields_set

    @property
    def is_const(self) -> bool:
        return "const" in self.model_fields_set

    @property
    def time_format(self) -> str | None:
        """`date` or `date-time`, if it or its items have that format."""
        usual = "date-time" if self.generate == "now" else None
        form = (self.items or self).json_schema.get("format", usual)
        return form if form in ("date", "date-time") else None


class Example(Node):
    ask: str = ""
    call: str = ""
    request: str | None = None
    body: Any = None
    status: int = 200
    reply: Any = None
    then: Any = None
    replies: list[Any] = []
    result: str | None = None


class Response(Node):
    """Its extra fields are the texts by status."""

    model_config = ConfigDict(extra="allow")

    format: Literal["csv"] | None = None
    select: str | None = None
    error: str | None = None
    failed: str | None = None
    empty: str | None = None
    hide: list[str] = []
    base64: list[str] = []
    headers: list[str] = []
    keep: bool = False

    def text_for(self, status: int) -> str:
        texts = {key.upper(): text for key, text in (self.model_extra or {}).items()}
        return str(texts.get(str(status)) or texts.get(f"{status // 100}XX") or "")


class Pagination(Node):
    type: Literal["link", "page", "offset", "cursor"] = "link"
    argument: str = ""
    size: str = ""
    first: int = 1
    items: str | None = None
    next: str | None = None
    total: str | None = None


class Poll(Node):
    endpoint: str | None = None
    until: str | None = None
    interval: float = 1


class CommandStep(Node):
    name: str = Field(default="", alias="as")
    call: str = ""
    arguments: dict[str, str] = Field(default={}, alias="with")


class Command(Node):
    name: str = ""
    description: str = ""
    method: str = "GET"
    endpoint: str = ""
    api_url: str | None = Field(default=None, alias="apiURL")
    stated_effect: Effect | None = Field(default=None, alias="effect")
    body: str | None = None
    template: str | None = None
    timeout: float | None = None
    args: list[Argument] = []
    response: Response = Field(default_factory=Response)
    pagination: Pagination | None = None
    poll: Poll | None = None
    examples: list[Example] = []
    tool: str | None = None
    pin: str | None = None
    steps: list[CommandStep] = []
    hidden: bool = False

    @field_validator("method")
    @classmethod
    def _upper(cls, method: str) -> str:
        return method.upper()

    @property
    def effect(self) -> Effect:
        return self.stated_effect or _EFFECTS.get(self.method, "write")

    @property
    def tool_name(self) -> str:
        return self.tool or self.name

    @property
    def target(self) -> str:
        """What it sends, in short."""
        return f"{self.method} {self.tool_name if self.method == CALL else self.endpoint}"

    @cached_property
    def placeholders(self) -> list[str]:
        return PLACEHOLDER.findall(self.endpoint)

    @cached_property
    def slot_names(self) -> set[str]:
        return {part.name for part in parts_of(self.template or "") if isinstance(part, Slot)}

    @property
    def body_kind(self) -> BodyKind:
        return body_kind(self.body or "json")

    @property
    def is_merge_patch(self) -> bool:
        return (self.body or "").lower().startswith("application/merge-patch+json")

    @property
    def usual_place(self) -> Place:
        return "query" if self.method in ("GET", "HEAD", "DELETE") else "body"

    def place_of(self, argument: Argument) -> Place:
        usual: Place = "body" if argument.name in self.slot_names else self.usual_place
        return argument.place or ("path" if self.placeholder_of(argument) else usual)

    def placeholder_of(self, argument: Argument) -> str | None:
        if argument.wire in self.placeholders:
            return argument.wire
        return argument.name if argument.name in self.placeholders else None


class Setting(Node):
    name: str = ""
    description: str = ""
    default: str | int | None = None


class ExtraKey(Node):
    """An API key that is sent beside the main credential."""

    secret: str = ""
    place: Literal["header", "query", "cookie"] = Field(default="header", alias="in")
    name: str = ""
    prefix: str = ""
    optional: bool = False


class Csrf(Node):
    cookie: str | None = None
    header: str | None = None
    token: str | None = None
    html: str | None = None
    endpoint: str | None = None
    name: str | None = None
    field: str | None = None

    @property
    def sent_as(self) -> str:
        return self.name or self.header or "X-CSRF-Token"


class Auth(Node):
    type: Literal["bearer", "basic", "apiKey", "oauth2", "login"] = "bearer"
    place: Literal["header", "query", "cookie"] = Field(default="header", alias="in")
    name: str = "Authorization"
    prefix: str = ""
    optional: bool = False
    authorization_url: str | None = Field(default=None, alias="authorizationURL")
    token_url: str | None = Field(default=None, alias="tokenURL")
    scopes: list[str] = []
    parameters: dict[str, str] = {}
    client_auth: Literal["basic", "body"] = Field(default="basic", alias="clientAuth")
    endpoint: str = ""
    body: Literal["json", "form", "multipart"] = "json"
    username: str = ""
    password: str = ""
    fields: dict[str, Any] = {}
    token: str | None = None
    failed: str | None = None
    expired: str | None = None
    csrf: Csrf | None = None
    also: list[ExtraKey] = []

    @property
    def main_secrets(self) -> tuple[str, ...]:
        if self.type == "oauth2":
            return "token", *CLIENT_NAMES
        if self.type == "login" and not self.username:
            return ("password",)
        return ("username", "password") if self.type in ("basic", "login") else ("token",)

    @property
    def secret_names(self) -> tuple[str, ...]:
        return *self.main_secrets, *(key.secret for key in self.also)

    @property
    def has_session(self) -> bool:
        return self.type == "login" or self.csrf is not None

    def names_in(self, place: str) -> list[str]:
        """The headers, query parameters or cookies that hold its credentials."""
        names = [key.name for key in self.also if key.place == place]
        if self.csrf and place == "header":
            names += [self.csrf.sent_as, self.csrf.header or self.csrf.sent_as]
        return [self.name, *names] if self.place == place else names


class Manifest(Node):
    name: str = ""
    description: str = ""
    api_url: str = Field(default="", alias="apiURL")
    group: str | None = None
    version: str | None = None
    instructions: str = ""
    settings: list[Setting] = []
    auth: Auth | None = None
    headers: dict[str, str] = {}
    stated_private: bool | None = Field(default=None, alias="private")
    defs: dict[str, dict[str, Any]] = Field(default={}, alias="$defs")
    assistant: bool = False
    mcp: Literal["http", "sse"] | None = None
    commands: list[Command] = []
    _published_name: str | None = None

    @field_validator("commands")
    @classmethod
    def _as_tools(cls, commands: list[Command], info: ValidationInfo) -> list[Command]:
        """A tool's arguments are one JSON object, and it writes unless it says otherwise."""
        if not info.data.get("mcp"):
            return commands
        return [
            one if "method" in one.model_fields_set else one.model_copy(update={"method": CALL})
            for one in commands
        ]

    @field_validator("commands")
    @classmethod
    def _with_steps(cls, commands: list[Command]) -> list[Command]:
        """A command with steps has the strongest effect of those that it calls."""
        if not any(one.steps for one in commands):
            return commands
        effects = {fold(one.name): one.effect for one in commands if not one.steps}

        def completed(command: Command) -> Command:
            effect = strongest(effects.get(fold(step.call), "read") for step in command.steps)
            update = {"method": STEPS, "stated_effect": command.stated_effect or effect}
            return command.model_copy(update=update)

        return [completed(one) if one.steps else one for one in commands]

    def command(self, name: str) -> Command | None:
        """A hidden one too."""
        return next((one for one in self.commands if fold(one.name) == fold(name)), None)

    def requests_of(self, command: Command) -> list[str]:
        """What a command sends, as a method and an endpoint for each request."""
        called = filter(None, (self.command(step.call) for step in command.steps))
        return [one.target for one in (called if command.steps else [command])]

    @property
    def published_name(self) -> str | None:
        """Its own name, if it was installed under another."""
        return self._published_name

    def published_as(self, name: str) -> Self:
        self._published_name = name
        return self

    @property
    def private(self) -> bool:
        usual = self.auth is not None or self.mcp is not None
        return usual if self.stated_private is None else self.stated_private

    @property
    def token_url(self) -> str | None:
        return self.auth.token_url if self.auth else None

    @property
    def sign_in_url(self) -> str | None:
        """Where a user signs in with OAuth2."""
        return self.auth.authorization_url if self.auth else None

    @property
    def discovers_sign_in(self) -> bool:
        """Whether it leaves it to its MCP server to tell where a user signs in."""
        return bool(self.mcp and self.auth and self.auth.type == "oauth2" and not self.token_url)

    @property
    def signs_in(self) -> bool:
        return bool(self.sign_in_url) or self.discovers_sign_in

    @property
    def login_url(self) -> str | None:
        """The template of the address to which a login is posted."""
        if not self.auth or self.auth.type != "login":
            return None
        return f"{self.api_url.rstrip('/')}/{self.auth.endpoint.lstrip('/')}"

    @property
    def addresses(self) -> list[str]:
        """Every template of an address that a request may go to."""
        others = (self.token_url, *(command.api_url for command in self.commands))
        return list(dict.fromkeys([self.api_url, *filter(None, others)]))

    @property
    def service(self) -> str | None:
        """The built-in service that answers for it."""
        return self.api_url.removeprefix(BUILTIN) if self.api_url.startswith(BUILTIN) else None


def body_kind(body: str) -> BodyKind:
    media_type = body.partition(";")[0].strip().lower()
    if media_type in ("json", "application/json") or media_type.endswith("+json"):
        return "json"
    if media_type in ("form", "application/x-www-form-urlencoded"):
        return "form"
    return "multipart" if media_type in ("multipart", "multipart/form-data") else "raw"


def plugin_name(name: str) -> str:
    """The nearest name that a plugin may have."""
    legal = re.sub(r"[^A-Za-z0-9]{2,}|[^A-Za-z0-9_-]", "-", name)[:100].strip("-_")
    if not legal:
        return f"server-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"
    return f"{legal}-server" if legal.lower() in RESERVED_NAMES else legal
