"""Says which extra to install when a part of Relay lacks its libraries."""

from functools import cache
from importlib.util import find_spec

from relay.errors import RelayError

_FULL, _SLIM = "bang-relay", "bang-relay-slim"
# Enough of each extra's modules to tell it from what another package happens to bring.
_MODULES = {
    "apps": ("httpx",),
    "calendar": ("icalendar",),
    "cli": ("typer", "rich", "prompt_toolkit", "dbos", "sqlalchemy"),
    "database": ("sqlalchemy", "alembic", "starlette", "httpx", "filelock", "Stemmer"),
    "html": ("trafilatura",),
    "local": ("xllamacpp", "gguf", "huggingface_hub", "openai"),
    "mcp": ("mcp", "mcp_types", "httpx2"),
    "oauth": ("authlib",),
    "openai": ("openai",),
    "providers": ("pydantic_ai", "openai", "anthropic", "google.genai"),
    "search": ("bm25s", "Stemmer"),
    "server": ("fastapi", "uvicorn", "mcp", "sqlalchemy", "dbos"),
}


@cache
def missing(extra: str, purpose: str, *modules: str) -> str | None:
    """What to install for `purpose`, or None. With `modules`, only those have to be there."""
    if all(map(_is_installed, modules or _MODULES[extra])):
        return None
    return f"{purpose} needs the `{extra}` extra: install {distribution()[0]}[{extra}]."


def require(extra: str, purpose: str, *modules: str) -> None:
    if advice := missing(extra, purpose, *modules):
        raise RelayError(advice)


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # The package around it is missing too.
        return False


def distribution() -> tuple[str, str]:
    """The name and version under which Relay is installed."""
    from importlib.metadata import PackageNotFoundError, version

    try:
        return _FULL, version(_FULL)
    except PackageNotFoundError:
        return _SLIM, version(_SLIM)
