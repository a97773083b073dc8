"""`relay.toml` and command-line options, and the objects that they stand for."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from relay import loading
from relay.core.errors import RelayError
from relay.core.limits import Limits
from relay.core.names import suggestion
from relay.models import local
from relay.models.local import LocalModel
from relay.models.model import Progress
from relay.models.remote import RemoteModel

FILE = "relay.toml"
# The flags are singular because they repeat; the file takes either spelling.
_PLURALS = {"plugin": "plugins", "allow_host": "allow_hosts", "server_name": "server_names"}

Names = Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    plugins: Names = ["tasks"]
    allow_hosts: Names = []
    model: str | None = None
    base_url: str | None = None
    window: int | None = Field(default=None, ge=512)
    opens_think: bool = False
    calls: Literal["text", "native"] = "text"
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
    limits: Limits = Limits()
    settings: dict[str, dict[str, str]] = {}


def read_config(path: Path | None, **options: Any) -> Config:
    """Options that were given win over the file: `path`, or the first of `./` and `RELAY_HOME`."""
    usual = (folder / FILE for folder in (Path(), loading.home_folder(os.environ)))
    path = path or next(filter(Path.is_file, usual), None)
    config = _from_file(path) if path else Config()
    given = {
        name: value for name, value in options.items() if value is not None and value is not False
    }
    return config.model_copy(update=given)


def choose_model(config: Config, progress: Progress) -> LocalModel | RemoteModel:
    name = config.model or os.environ.get("OPENAI_MODEL")
    if not name and (config.base_url or os.environ.get("OPENAI_BASE_URL")):
        raise RelayError("A server is set but no model; add --model NAME, or use --model local.")
    kind, _, which = (name or "local").partition(":")
    model: LocalModel | RemoteModel
    if name and kind != "local":
        model = RemoteModel(name, base_url=config.base_url)
    else:
        model = LocalModel(which or local.DEFAULT, progress=progress)
    window = config.window or model.profile.window
    model.profile = replace(model.profile, window=window, opens_think=config.opens_think)
    return model


def _from_file(path: Path) -> Config:
    try:
        table = tomllib.loads(loading.read_file(path, Limits()).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise RelayError(f"{path} is not UTF-8; save it with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        advice = "Text needs straight quotes, and a Windows path single ones."
        raise RelayError(f"{path} is not valid TOML: {error}. {advice}") from None
    table = {_PLURALS.get(key, key): value for key, value in _underscored(table).items()}
    if isinstance(table.get("limits"), dict):
        table["limits"] = _underscored(table["limits"])
    try:
        config = Config.model_validate(table)
    except ValidationError as error:
        raise RelayError("\n".join(f"{path}: {_explain(e)}" for e in error.errors())) from None
    # Paths in the file start from the file, wherever the command is run.
    names = loading.bundled_manifests()
    plugins = [p if p in names else _beside(path, p) for p in config.plugins]
    prompts = config.prompts and _beside(path, config.prompts)
    return config.model_copy(update={"plugins": plugins, "prompts": prompts})


def _underscored(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _beside(file: Path, path: str) -> str:
    return os.path.join(file.parent, os.path.expanduser(path))


def _explain(error: Any) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] not in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"`{name}`: {error['msg']}."
    known = [f.name for f in fields(Limits)] if len(error["loc"]) > 1 else list(Config.model_fields)
    return f"`{name}` is not an option; {suggestion(str(error['loc'][-1]), known)}"
