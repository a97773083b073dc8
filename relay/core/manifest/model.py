"""A manifest as typed values.

`schemas/manifest.schema.json` says what is required. Every field here has a default, so that a
faulty manifest can still be searched for its other faults.
"""

import re
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Effect = Literal["read", "write", "destructive"]
Place = Literal["path", "query", "header", "cookie", "body"]
Type = Literal["string", "numeric", "number", "integer", "boolean", "array", "object", "file"]
Style = Literal[
    "form", "simple", "label", "matrix", "spaceDelimited", "pipeDelimited", "deepObject"
]

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
BUILTIN = "builtin:"

_JSON_TYPES = {"numeric": "number", "file": "string"}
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
    full_schema: dict[str, Any] | None = Field(None, alias="schema")

    @cached_property
    def json_schema(self) -> dict[str, Any]:
        kind = _JSON_TYPES.get(self.type or "", self.type) or self._implied_type()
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

    def _implied_type(self) -> str | None:
        if self.full_schema is not None or not all(isinstance(v, str) for v in self.enum or ()):
            return None
        return "array" if self.items else "string"


class Argument(Value):
    name: str = ""
    required: bool = False
    default: Any = None
    const: Any = None
    place: Place | None = Field(None, alias="in")
    wire: str | None = None
    style: Style | None = None
    explode: bool | None = None
    slashes: bool = False

    @property
    def wire_name(self) -> str:
        return self.name if self.wire is None else self.wire

    @property
    def has_default(self) -> bool:
        return "default" in self.model_fields_set

    @property
    def is_const(self) -> bool:
        return "const" in self.model_fields_set


class Example(Node):
    ask: str = ""
    call: str = ""


class Command(Node):
    name: str = ""
    description: str = ""
    method: str = "GET"
    endpoint: str = ""
    api_url: str | None = Field(None, alias="apiURL")
    stated_effect: Effect | None = Field(None, alias="effect")
    body: str | None = None
    timeout: float | None = None
    args: list[Argument] = []
    examples: list[Example] = []

    @field_validator("method")
    @classmethod
    def _upper(cls, method: str) -> str:
        return method.upper()

    @property
    def effect(self) -> Effect:
        return self.stated_effect or _EFFECTS.get(self.method, "write")

    @cached_property
    def placeholders(self) -> list[str]:
        return PLACEHOLDER.findall(self.endpoint)

    @property
    def body_kind(self) -> Literal["json", "form", "multipart", "raw"]:
        media_type = (self.body or "json").partition(";")[0].strip().lower()
        if media_type in ("json", "application/json") or media_type.endswith("+json"):
            return "json"
        if media_type in ("form", "application/x-www-form-urlencoded"):
            return "form"
        return "multipart" if media_type in ("multipart", "multipart/form-data") else "raw"

    def place_of(self, argument: Argument) -> Place:
        if argument.place:
            return argument.place
        if self.placeholder_of(argument):
            return "path"
        return "query" if self.method in ("GET", "HEAD", "DELETE") else "body"

    def placeholder_of(self, argument: Argument) -> str | None:
        return next((n for n in (argument.name, argument.wire) if n in self.placeholders), None)


class Setting(Node):
    name: str = ""
    description: str = ""
    default: str | int | None = None


class Auth(Node):
    type: Literal["bearer", "basic", "apiKey"] = "bearer"
    place: Literal["header", "query", "cookie"] = Field("header", alias="in")
    name: str = "Authorization"
    prefix: str = ""
    optional: bool = False

    @property
    def secret_names(self) -> tuple[str, ...]:
        return ("username", "password") if self.type == "basic" else ("token",)


class Manifest(Node):
    name: str = ""
    description: str = ""
    api_url: str = Field("", alias="apiURL")
    group: str | None = None
    version: str | None = None
    instructions: str = ""
    settings: list[Setting] = []
    auth: Auth | None = None
    headers: dict[str, str] = {}
    stated_private: bool | None = Field(None, alias="private")
    defs: dict[str, dict[str, Any]] = Field({}, alias="$defs")
    commands: list[Command] = []

    @property
    def private(self) -> bool:
        return self.auth is not None if self.stated_private is None else self.stated_private

    @property
    def service(self) -> str | None:
        """The in-process service that answers for it, unless it is an outside plugin."""
        return self.api_url.removeprefix(BUILTIN) if self.api_url.startswith(BUILTIN) else None
