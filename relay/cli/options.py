"""The options that several commands share, and the workspace that they open."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from typer import Option

from relay.service.config import Config, read_config

if TYPE_CHECKING:
    from relay.service.workspace import Workspace

T = TypeVar("T")

Plugins = Annotated[
    list[str] | None,
    Option("--plugin", "-p", help="A manifest, a folder of them, or a bundled plugin. Repeats."),
]
AllowHosts = Annotated[
    list[str] | None,
    Option("--allow-host", metavar="HOST[:PORT]", help="A private address to allow. Repeats."),
]
Yes = Annotated[bool, Option("--yes", "-y", help="Approve every write without asking.")]
ConfigFile = Annotated[Path | None, Option("--config", help="Read this in place of relay.toml.")]
Prompts = Annotated[str | None, Option("--prompts", help="A folder of templates to use first.")]
ModelName = Annotated[
    str | None,
    Option("--model", "-m", help="A server's model, `local`, `local:PATH` or `local:HUB_NAME`."),
]
BaseUrl = Annotated[str | None, Option("--base-url", help="An OpenAI-compatible server.")]
Window = Annotated[
    int | None, Option("--window", min=512, help="The model's context window, in tokens.")
]
OpensThink = Annotated[
    bool, Option("--opens-think", help="The model's chat template writes <think> itself.")
]
DatabaseUrl = Annotated[
    str | None, Option("--database", metavar="URL", help="Default: relay.db in RELAY_HOME.")
]
Attachments = Annotated[
    list[Path] | None, Option("--attach", "-a", help="A file to hand over as an asset. Repeats.")
]
Calls = Annotated[
    Literal["text", "native"] | None,
    Option("--calls", help="`!` lines, or the provider's own tool calls."),
]
Grammar = Annotated[
    Literal["llama.cpp", "vllm", "sglang", "off"] | None,
    Option("--grammar", help="Hold the model to real commands; name its kind of server."),
]
ClientConfirms = Annotated[
    bool, Option("--client-confirms", help="MCP clients ask the user before a write themselves.")
]


def opened(config: Config) -> "Workspace":
    # Imported late: it is slow to load, and `check`, `import` and `--help` do without it.
    from relay.service.workspace import Workspace

    return Workspace(config)


async def in_workspace(config: Config, work: Callable[["Workspace"], Awaitable[T]]) -> T:
    async with opened(config) as workspace:
        return await work(workspace)


def run(
    work: Callable[["Workspace"], Awaitable[T]],
    file: Path | None,
    database: str | None,
    **more: Any,
) -> T:
    return asyncio.run(in_workspace(read_config(file, database=database, **more), work))
