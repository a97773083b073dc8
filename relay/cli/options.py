"""The options that stand for a setting of `relay.toml`, and how a command takes them."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from relay.cli import terminal
from relay.cli.mcp.trust import ask_for_trust
from relay.formats.call_format import FormatName
from relay.models.apis import Api
from relay.service.config import Config, read_config

if TYPE_CHECKING:
    from relay.service.installation import Installation

Handler = Callable[..., None]
Attachments = Annotated[
    list[Path] | None, Option("--attach", "-a", help="A file to hand over as an asset. Repeats.")
]
MODEL = ("model", "api", "base_url", "window", "opens_think", "calls", "grammar")


def _option(kind: Any, *flags: str, help: str, **more: Any) -> Any:
    return Annotated[kind if kind is bool else kind | None, Option(*flags, help=help, **more)]


# By the name of the field in `Config`.
_OPTIONS = {
    "plugins": _option(
        list[str],
        "--plugin",
        "-p",
        help="A manifest, a folder of them, a bundled plugin or a list of MCP servers. Repeats.",
    ),
    "allow_hosts": _option(
        list[str],
        "--allow-host",
        metavar="HOST[:PORT]",
        help="A private address to allow. Repeats.",
    ),
    "yes": _option(bool, "--yes", "-y", help="Approve every write without asking."),
    "prompts": _option(str, "--prompts", help="A folder of templates to use first."),
    "model": _option(
        str,
        "--model",
        "-m",
        help="A name in [models], a server's model, `local`, `local:PATH` or `local:HUB_NAME`.",
    ),
    "api": _option(Api, "--api", help="The server's protocol. Default: openai."),
    "base_url": _option(str, "--base-url", help="The model's server. Default: the provider's."),
    "window": _option(int, "--window", min=512, help="The model's context window, in tokens."),
    "opens_think": _option(
        bool, "--opens-think", help="The model's chat template writes <think> itself."
    ),
    "calls": _option(FormatName, "--calls", help="`!` lines, or the provider's own tool calls."),
    "grammar": _option(
        Literal["llama.cpp", "vllm", "sglang", "off"],
        "--grammar",
        help="Hold the model to real commands; name its kind of server.",
    ),
    "client_confirms": _option(
        bool, "--client-confirms", help="MCP clients ask the user before a write themselves."
    ),
    "host": _option(str, "--host", help="Default: 127.0.0.1."),
    "port": _option(int, "--port", min=0, max=65535, help="Default: 8000."),
    "server_names": _option(
        list[str], "--server-name", help="A name that browsers reach it by. Repeats."
    ),
    "public_url": _option(str, "--public-url", help="Its address for browsers, behind a proxy."),
    "redis": _option(str, "--redis", metavar="URL", help="Where replicas share rate limits."),
    "log_level": _option(
        Literal["info", "warning", "error"], "--log-level", help="Default: warning."
    ),
    "database": _option(str, "--database", metavar="URL", help="Default: relay.db in RELAY_HOME."),
    "config": _option(Path, "--config", help="Read this in place of relay.toml."),
}


def with_config(*names: str, only_these: bool = False) -> Callable[[Handler], Handler]:
    """Gives a command these options and `--config`. Its first argument is the `Config` they make.

    With `only_these`, `-p` also leaves out the plugins that were added in the web chat.
    """

    def decorate(command: Handler) -> Handler:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in names}
            is_only = only_these and bool(given["plugins"])
            config = read_config(arguments.pop("config"), only_these=is_only, **given)
            if "plugins" in names and config.found_here and terminal.interactive():
                asyncio.run(ask_for_trust(config))
            command(config, **arguments)

        # Typer reads a command's options from its signature.
        _, *own = inspect.signature(command).parameters.values()
        parameters = [*own, *map(_parameter, (*names, "config"))]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


def with_installation(
    *names: str, only_these: bool = False
) -> Callable[[Callable[..., Awaitable[None]]], Handler]:
    """The same with `--database`, for an async command that takes the open `Installation`."""

    def decorate(command: Callable[..., Awaitable[None]]) -> Handler:
        async def run_async(config: Config, **arguments: Any) -> None:
            async with opened(config) as installation:
                if "model" in names:
                    await installation.models.refresh()
                await command(installation, **arguments)

        @wraps(command)
        def run(config: Config, **arguments: Any) -> None:
            asyncio.run(run_async(config, **arguments))

        return with_config(*names, "database", only_these=only_these)(run)

    return decorate


def opened(config: Config) -> "Installation":
    # Imported late: it is slow to load, and `check`, `import` and `--help` do without it.
    from relay.service.installation import Installation

    return Installation(config, progress=terminal.ProgressLine())


def _parameter(name: str) -> inspect.Parameter:
    default = False if _OPTIONS[name].__origin__ is bool else None
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=_OPTIONS[name])
