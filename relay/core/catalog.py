"""The loaded commands as a model sees them, and their lookup by name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from relay.core.manifest.model import Argument, Command, Manifest
from relay.core.names import fold
from relay.core.schemas import Shape


@dataclass(frozen=True)
class Parameter:
    """An argument that a call may give."""

    argument: Argument
    shape: Shape
    required: bool

    @property
    def name(self) -> str:
        return self.argument.name


@dataclass(frozen=True, eq=False)
class Entry:
    """A command together with its plugin."""

    manifest: Manifest = field(repr=False)
    command: Command

    @property
    def plugin(self) -> str:
        return self.manifest.name

    @property
    def name(self) -> str:
        return self.command.name

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """By folded name, in the manifest's order."""
        return {
            fold(argument.name): Parameter(
                argument,
                Shape(argument.json_schema, self.manifest.defs),
                (argument.required or self.command.place_of(argument) == "path")
                and not argument.has_default,
            )
            for argument in self.command.args
            if not argument.is_const
        }


class Catalog:
    def __init__(self, manifests: Iterable[Manifest]) -> None:
        # Sorted, so that the prompt does not depend on the order of loading.
        ordered = sorted(manifests, key=lambda manifest: fold(manifest.name))
        self.manifests = {fold(manifest.name): manifest for manifest in ordered}
        self._commands = {
            key: {fold(command.name): Entry(manifest, command) for command in manifest.commands}
            for key, manifest in self.manifests.items()
        }
        self.by_command: dict[str, list[Entry]] = {}
        for entry in self:
            self.by_command.setdefault(fold(entry.name), []).append(entry)

    def __iter__(self) -> Iterator[Entry]:
        for commands in self._commands.values():
            yield from commands.values()

    def commands(self, plugin: str) -> list[Entry]:
        return list(self._commands.get(fold(plugin), {}).values())

    def get(self, plugin: str, command: str) -> Entry | None:
        return self._commands.get(fold(plugin), {}).get(fold(command))
