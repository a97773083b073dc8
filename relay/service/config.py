"""`relay.toml` and command-line options, and the objects that they stand for."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
)

from relay.address import origin_of
from relay.errors import RelayError
from relay.files import home_folder, read_file
from relay.formats.call_format import FormatName
from relay.limits import Limits
from relay.loader.loading import EXAMPLE, bundled_manifests
from relay.models.apis import Api
from relay.models.model import Dialect
from relay.names import closest, suggestion

FILE = "relay.toml"
# The flags are singular because they repeat; the file takes either spelling.
_PLURALS = {"plugin": "plugins", "allow_host": "allow_hosts", "server_name": "server_names"}

Names = Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]


def _rate(text: str) -> str:
    if not re.fullmatch(
        r"(?i)\s*[1-9]\d*\s*(/|per)\s*([1-9]\d*\s*)?(second|minute|hour|day)s?\s*", text
    ):
        raise ValueError("write a rate such as `60/minute` or `5 per 10 seconds`")
    return text


def _address(url: str) -> str:
    origin_of(url)
    if re.search(r"[\s?#]", url):
        raise ValueError("cannot hold a space, `?` or `#`")
    return url.rstrip("/")


def _server_address(url: str) -> str:
    origin_of(url.strip())
    return url.strip()


def _model_name(name: str) -> str:
    if not re.search(r"\w", name) or not name.isprintable() or name != name.strip():
        raise ValueError("write a name such as `qwen3:8b`, with no space around it")
    return name


def _variable(name: str) -> str:
    # Not quoted, as it may be the key itself.
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or re.search(r"[A-Za-z0-9]{24}", name):
        raise ValueError("write the name of a variable, such as `GROQ_API_KEY`, and not the key")
    return name


def _certificate_file(path: object) -> object:
    if not isinstance(path, str) or not path.strip() or "-----BEGIN" in path:
        raise ValueError(
            "write the path of a certificate's file; verification cannot be turned off"
        )
    return path


def _options(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if own := sorted(options.keys() & {"model", "messages", "stream", "tools"}):
        raise ValueError(f"Relay sets `{own[0]}` itself; remove it")
    return options


ServerAddress = Annotated[str, AfterValidator(_server_address)]
ModelName = Annotated[str, Field(max_length=300), AfterValidator(_model_name)]
Options = Annotated[dict[str, JsonValue], AfterValidator(_options)]
CertificateFile = Annotated[str, BeforeValidator(_certificate_file)]
Window = Annotated[int, Field(ge=512)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Rate = Annotated[str, AfterValidator(_rate)]
Address = Annotated[str, AfterValidator(_address)]
Days = Annotated[float, Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Users(Section):
    """What accounts other than the owner's may do."""

    plugins: Names | None = None
    own_plugins: bool = False
    shared_secrets: Names = []


class Oidc(Section):
    issuer: Address
    client_id: str
    admit: Names = Field(min_length=1)
    scopes: Names = ["openid", "profile", "email"]


class Rates(Section):
    user: Rate | None = None
    plugins: dict[str, Rate] = {}
    webhook: Rate = "60/minute"


class Retention(Section):
    conversations: Days | None = None
    assets: Days | None = None
    approvals: Days | None = None
    snapshots: Days = 30


class Prices(Section):
    """For a million tokens."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None


class ModelSettings(Section):
    """A table in `[models]`. What is None is left to what is known of the model."""

    model: ModelName | None = None
    api: Api | None = None
    base_url: ServerAddress | None = None
    key_variable: Annotated[str, AfterValidator(_variable)] | None = None
    window: Window | None = None
    calls: FormatName | None = None
    options: Options = {}
    images: bool | None = None
    price: Prices | None = None
    opens_think: bool | None = None
    grammar: Dialect | Literal["off"] | None = None
    small_model: bool | None = None


class Config(Section):
    plugins: Names = ["tasks"]
    allow_hosts: Names = []
    model: str | None = None
    api: Api | None = None
    base_url: str | None = None
    window: Window | None = None
    options: Options = {}
    models: dict[ModelName, ModelSettings] = {}
    flags: dict[str, Any] = {}
    """The model's settings that the command line gave. They also win over the model's table."""
    opens_think: bool = False
    calls: FormatName | None = None
    grammar: Dialect | Literal["off"] | None = None
    small_model: bool | None = None
    client_confirms: bool = False
    instructions: str = ""
    prompts: str | None = None
    yes: bool = False
    database: str | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    server_names: Names = []
    only_these: bool = False
    """Plugins that were added in the web chat are left out, unless `plugins` names them."""
    found_here: bool = False
    """`plugins` comes from a `relay.toml` in the current folder, which may be a stranger's."""
    limits: Limits = Limits()
    settings: dict[str, dict[str, str]] = {}
    certificates: dict[str, CertificateFile] = {}
    public_url: Address | None = None
    redis: str | None = None
    log_level: Literal["info", "warning", "error"] = "warning"
    repositories: dict[str, str] = {}
    users: Users = Users()
    oidc: Oidc | None = None
    rates: Rates = Rates()
    retention: Retention = Retention()

    def page_url(self, port: int) -> str:
        """Where the server is reached when it listens on `port`."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        host = f"[{host}]" if ":" in host else host
        return self.public_url or f"http://{host}:{port}"

    def top_settings(self) -> ModelSettings:
        """For a model that has no table."""
        names = ("api", "base_url", "window", "calls", "options", "grammar", "small_model")
        values = {name: getattr(self, name) for name in names}
        return ModelSettings.model_construct(**values, opens_think=self.opens_think or None)


_SECTIONS: dict[str, list[str]] = {
    "limits": [field.name for field in fields(Limits)],
    **{one.__name__.lower(): list(one.model_fields) for one in (Users, Oidc, Rates, Retention)},
}


def read_config(path: Path | None, **options: Any) -> Config:
    """Options that were given win over the file: `path`, or the first of `./` and `RELAY_HOME`."""
    usual = (folder / FILE for folder in (Path(), home_folder(os.environ)))
    path = path or next(filter(Path.is_file, usual), None)
    config = _from_file(path) if path else Config()
    given = {
        name: value for name, value in options.items() if value is not None and value is not False
    }
    try:
        checked = Config.model_validate(given)
    except ValidationError as error:
        raise RelayError("\n".join(map(_explain, error.errors()))) from None
    if (
        checked.api not in (None, config.api or "openai")
        and config.base_url
        and not checked.base_url
    ):
        # That provider's key would go to a server which it was not meant for.
        advice = "Give --base-url too, or put the model in a [models.NAME] table."
        raise RelayError(f"`base_url` in {path} is for another protocol than --api. {advice}")
    values = {name: getattr(checked, name) for name in given}
    flags = {name: values[name] for name in values if name in ModelSettings.model_fields}
    values["found_here"] = bool(path and "plugins" not in given and _is_here(path))
    return config.model_copy(update={**values, "flags": flags})


def _is_here(path: Path) -> bool:
    folder = path.absolute().parent.resolve()
    return folder == Path().resolve() and folder != home_folder(os.environ).resolve()


def _from_file(path: Path) -> Config:
    try:
        table = tomllib.loads(read_file(path, Limits()).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise RelayError(f"{path} is not UTF-8; save it with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        advice = "Text needs straight quotes, and a Windows path single ones."
        raise RelayError(f"{path} is not valid TOML: {error}. {advice}") from None
    table = {_PLURALS.get(key, key): value for key, value in _underscored(table).items()}
    for name in _SECTIONS:
        if isinstance(table.get(name), dict):
            table[name] = _underscored(table[name])
    if isinstance(models := table.get("models"), dict):
        table["models"] = {
            n: _underscored(m) if isinstance(m, dict) else m for n, m in models.items()
        }
    try:
        config = Config.model_validate(table)
    except ValidationError as error:
        raise RelayError("\n".join(f"{path}: {_explain(e)}" for e in error.errors())) from None
    # Paths in the file start from the file, wherever the command is run.
    names = [*bundled_manifests(), EXAMPLE]
    plugins = [p if p in names or _is_name(path, p) else _beside(path, p) for p in config.plugins]
    places = {n: r if "://" in r else _beside(path, r) for n, r in config.repositories.items()}
    prompts = config.prompts and _beside(path, config.prompts)
    certificates = {name: _beside(path, file) for name, file in config.certificates.items()}
    paths = {"plugins": plugins, "prompts": prompts, "repositories": places}
    return config.model_copy(update={**paths, "certificates": certificates})


def _underscored(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _is_name(file: Path, plugin: str) -> bool:
    return bool(re.fullmatch(r"[\w-]+", plugin)) and not os.path.exists(_beside(file, plugin))


def _beside(file: Path, path: str) -> str:
    return os.path.join(file.parent, os.path.expanduser(path))


def _explain(error: Any) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["loc"][0] == "models" and (text := _explain_model(name, error)):
        return text
    if error["type"] not in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"`{name}`: {error['msg'].removeprefix('Value error, ')}."
    *place, key = error["loc"]
    if not place and key in ModelSettings.model_fields:
        return f"`{name}` belongs in a model's table; put it under [models.NAME]."
    return f"`{name}` is not an option; {suggestion(str(key), _options_in(place))}"


def _explain_model(name: str, error: Any) -> str | None:
    key, is_extra = error["loc"][-1], error["type"] == "extra_forbidden"
    if error["type"] in ("model_type", "dict_type") and len(error["loc"]) <= 2:
        return f"`{name}`: give each model a table of its own, headed [models.NAME]."
    if error["type"] == "model_type":
        return f"`{name}`: write {{input = 3, output = 15}}, in dollars for a million tokens."
    if not is_extra or len(error["loc"]) != 3:
        return None
    if key in ("key", "api_key"):
        return f"`{name}`: put the key in a variable, and its name in `key_variable`."
    if key in ("temperature", "top_p", "max_tokens", "reasoning_effort"):
        return f"`{name}` is for the model's server; write `options = {{{key} = …}}`."
    if key in Config.model_fields:
        return f"`{name}` is not a model's option; move `{key}` above the first table."
    if isinstance(error["input"], dict) and not closest(key, ModelSettings.model_fields):
        return f'`{name}` is not an option. Quote a name with a dot, as in [models."gpt-4.1"].'
    return None


def _options_in(place: list[str]) -> list[str]:
    if not place:
        return [name for name in Config.model_fields if name not in ("flags", "found_here")]
    if place[0] == "models":
        return list(Prices.model_fields if place[2:] else ModelSettings.model_fields)
    return _SECTIONS.get(place[0], [])
