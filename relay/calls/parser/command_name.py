"""Which command a line that begins with `!` names, if any."""

import re
from dataclasses import dataclass

from relay.calls.parser.arguments import starts_named
from relay.calls.parser.cursor import Cursor
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.names import TYPOS, fold, suggestion, typos
from relay.text import clipped, listed

_WORD = re.compile(r"!([\w.-]{0,256}[\w-])")
_PLUGIN = re.compile(r"!([\w-]{1,128}+)(?:[.:/](?=\w)|:?[ \t]*+)")
_COMMAND = re.compile(r"([\w.-]{0,127}[\w-])(?![\w-]|[ \t]*=)(?::(?=\s)|\.(?=\s*+$))?")
_SPACES = re.compile(r"[ \t]*")


@dataclass(frozen=True)
class Miss:
    """Meant as a call, but it names no command. It is never guessed and run."""

    plugin: str
    command: str
    problem: str


def target(cursor: Cursor, catalog: Catalog) -> CatalogEntry | Miss | None:
    """Move the cursor past the names. None means that the line is prose."""
    word, first = cursor.peek(_WORD), cursor.take(_PLUGIN)
    if not word or not first:
        return None
    if manifest := catalog.plugin(first[1]):
        found = _command_of(manifest.name, cursor, catalog)
        # A plugin may share its name with one of its commands.
        if isinstance(found, CatalogEntry) or not catalog.get(manifest.name, word[1]):
            return found
    following = cursor.peek(_COMMAND)
    cursor.at = word.end()
    cursor.take(_SPACES)
    owners = catalog.by_command.get(fold(word[1]), [])
    if len(owners) == 1:
        return owners[0]
    if owners:
        choices = listed([f"`!{entry.plugin} {entry.name}`" for entry in owners])
        return Miss("", word[1], f"Several plugins have `{word[1]}`; use one of: {choices}.")
    return _misspelled(word[1], following[1] if following else "", starts_named(cursor), catalog)


def unknown_command(plugin: str, command: str, catalog: Catalog) -> str:
    names = [entry.name for entry in catalog.commands(plugin)]
    if not names and (own := catalog.plugin(plugin)):
        review = f" The user can review its server's tools with `relay accept {own.name}`."
        return f"{own.name} has no commands.{review if own.mcp else ''}"
    if not names:
        plugins = [manifest.name for manifest in catalog.manifests.values()]
        return f"`{clipped(plugin)}` is not a plugin; {suggestion(plugin, plugins)}"
    if not command:
        return f"`!{plugin}` needs a command: {listed(names)}."
    return f"`{clipped(command)}` is not a command of {plugin}; {suggestion(command, names)}"


def _command_of(plugin: str, cursor: Cursor, catalog: Catalog) -> CatalogEntry | Miss:
    word = cursor.peek(_COMMAND)
    if word and (entry := catalog.get(plugin, word[1])):
        cursor.at = word.end()
        return entry
    entries = catalog.commands(plugin)
    if len(entries) == 1 and starts_named(cursor):
        return entries[0]
    cursor.take(_COMMAND)
    command = word[1] if word else ""
    return Miss(plugin, command, unknown_command(plugin, command, catalog))


def _misspelled(word: str, following: str, named: bool, catalog: Catalog) -> Miss | None:
    def near(name: str, *, confirmed: bool) -> bool:
        # Two slips turn any short word into another, so a short name needs more evidence.
        return typos(word, name) <= (TYPOS if confirmed or len(name) > 4 else len(name) - 3)

    for manifest in sorted(catalog.manifests.values(), key=lambda m: typos(word, m.name)):
        if near(manifest.name, confirmed=named or bool(catalog.get(manifest.name, following))):
            problem = f"`{word}` is not a plugin; did you mean `{manifest.name}`?"
            return Miss(word, following, problem)
    entry = min(catalog, key=lambda entry: typos(word, entry.name), default=None)
    if entry and near(entry.name, confirmed=named):
        problem = f"`{word}` is not a command; did you mean `!{entry.plugin} {entry.name}`?"
        return Miss("", word, problem)
    return None
