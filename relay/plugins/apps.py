"""The apps behind `builtin:` manifests: the bundled ones, and an embedding program's own."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from relay import extras
from relay.backends.backend import App
from relay.errors import RelayError

if TYPE_CHECKING:
    from relay.store.db.database import Database

_RESERVED = ("assets", "commands", "tasks", "web")


def app_factories(
    database: Callable[[], "Database"], own: Mapping[str, App]
) -> dict[str, Callable[[], App]]:
    """Each app is made on first use, so that a relay without one loads no web framework."""

    def tasks() -> App:
        extras.require("database", "The `tasks` plugin")
        from relay.plugins.tasks.app import create_app

        return create_app(database())

    def memory() -> App:
        extras.require("database", "The `memory` plugin")
        from relay.plugins.memory import create_app

        return create_app(database())

    def given(name: str) -> Callable[[], App]:
        if name in _RESERVED:
            raise RelayError(f"`builtin:{name}` is the relay's own; give the app another name.")
        return lambda: own[name]

    # A program's app may be called `memory`, since programs had that name first.
    return {"tasks": tasks, "memory": memory, **{name: given(name) for name in own}}
