"""The loaded commands as a model sees them, and their lookup by name."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from relay.manifest.model import Argument, Command, Manifest
from relay.manifest.schemas import Shape
from relay.names import fold


@dataclass(frozen=True)
class Parameter:
    """An argument that a call may give."""

    argument: Argument
    shape: Shape
    required: bool
    keeps_null: bool
    """Whether a null is sent or refused. Otherwise it means "not given"."""

    @property
    def name(self) -> str:
        return self.argument.name


@dataclass(frozen=True, eq=False)
class CatalogEntry:
    """A command together with its plugin."""

    manifest: Manifest = field(repr=False)
    command: Command

    @property
    def plugin(self) -> str:
        return self.manifest.name

    @property
    def name(self) -> str:
        return self.command.name

    def parameter(self, name: str) -> Parameter:
        return self.spellings[fold(name)]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """By folded name, in the manifest's order."""
        given = (one for one in self.command.args if not one.is_const and not one.generate)
        return {fold(argument.name): self._parameter(argument) for argument in given}

    @cached_property
    def spellings(self) -> dict[str, Parameter]:
        """Also by the API's own name for each, unless that name could mean another."""
        wired = [(fold(p.argument.wire), p) for p in self.parameters.values() if p.argument.wire]
        counts = Counter(name for name, _ in wired)
        return {name: p for name, p in wired if counts[name] == 1} | self.parameters

    @cached_property
    def steps(self) -> list["CatalogEntry"]:
        """The command that each step calls."""
        called = (self.manifest.command(step.call) for step in self.command.steps)
        return [CatalogEntry(self.manifest, command) for command in called if command]

    def _parameter(self, argument: Argument) -> Parameter:
        command, place = self.command, self.command.place_of(argument)
        shape = Shape(argument.json_schema, self.manifest.defs)
        required = (argument.required or place == "path") and not argument.has_default
        if place == "body" and command.is_merge_patch and argument.wire != "":
            shape = shape.or_null()
        # To drop a null from a patch would report a field as cleared, and leave it as it was.
        is_patched = place == "body" and command.method == "PATCH"
        return Parameter(argument, shape, required, shape.admits_null or is_patched)


class Catalog:
    """`helpers` are the relay's own plugins. They are not listed, and need their names."""

    def __init__(self, manifests: Iterable[Manifest], helpers: Iterable[Manifest] = ()) -> None:
        # Sorted, so that the prompt does not depend on the order of loading.
        ordered = sorted(manifests, key=lambda manifest: fold(manifest.name))
        self.manifests = {fold(manifest.name): manifest for manifest in ordered}
        self._all = {helper.name: helper for helper in helpers} | self.manifests
        self._commands = {
            key: {
                fold(command.name): CatalogEntry(manifest, command)
                for command in manifest.commands
                if not command.hidden
            }
            for key, manifest in self._all.items()
        }
        self.by_command: dict[str, list[CatalogEntry]] = {}
        for entry in self:
            self.by_command.setdefault(fold(entry.name), []).append(entry)

    def __iter__(self) -> Iterator[CatalogEntry]:
        for key in self.manifests:
            yield from self._commands[key].values()

    @cached_property
    def bulk_commands(self) -> list[CatalogEntry]:
        """Those of `commands each` and `commands all` that these plugins have a use for."""
        commands = [entry.command for entry in self if not entry.manifest.assistant]
        useful = {
            "each": any(one.effect != "read" and one.args for one in commands),
            "all": any(one.pagination for one in commands),
        }
        return [entry for entry in self.commands("commands") if useful.get(entry.name)]

    def plugin(self, name: str) -> Manifest | None:
        return self._all.get(fold(name))

    def commands(self, plugin: str) -> list[CatalogEntry]:
        return list(self._commands.get(fold(plugin), {}).values())

    def get(self, plugin: str, command: str) -> CatalogEntry | None:
        return self._commands.get(fold(plugin), {}).get(fold(command))
