"""What is wrong with an agent's call, as far as that shows before there is an entry."""

from collections.abc import Iterator, Mapping
from typing import Any

from relay.calls.values import problems_in_example
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.manifest.source import Finding
from relay.names import fold, suggestion
from relay.replies.selection import SelectionError, compiled
from relay.text import clipped, listed
from relay.wording import worded

_Schema = Mapping[str, Any]


def path_findings(arguments: Mapping[str, str], content: _Schema) -> Iterator[Finding]:
    """`content` is the schema of the entries that the agent reacts to."""
    fields = list(content.get("properties", {}))
    is_closed = content.get("additionalProperties") is False and "patternProperties" not in content
    for name, path in arguments.items():
        try:
            tree = compiled(path)
        except SelectionError as error:
            text = f"`{name}` must be a JMESPath, such as text or 'fixed'. This one {error}."
            yield ("arguments", name), text
            continue
        if is_closed and tree["type"] == "field" and tree["value"] not in fields:
            missing = f"`{name}` reads `{clipped(tree['value'])}`, which these entries do not have"
            advice = f"{suggestion(tree['value'], fields)} A fixed text goes in single quotes."
            yield ("arguments", name), f"{missing}; {advice}"


def call_findings(
    call: str, arguments: Mapping[str, str], content: _Schema, catalog: Catalog
) -> Iterator[Finding]:
    plugin, command = call.lstrip("!").split()
    reads = [one.name for one in catalog.commands(plugin) if _only_reads(one)]
    if not catalog.plugin(plugin):
        advice = suggestion(plugin, [one.name for one in catalog.manifests.values()])
        flag = worded(terminal=", or give its manifest with -p", page="")
        text = f"There is no plugin `{plugin}`. Add it{flag}; or {advice}"
        yield ("call",), text
    elif not (entry := catalog.get(plugin, command)):
        advice = suggestion(command, reads) if reads else "it has none that only reads."
        yield ("call",), f"`{plugin}` has no command `{command}`; {advice}"
    elif not _only_reads(entry):
        cause = f"`{call}` is not a command that only reads, and nobody approves an agent's call"
        advice = f"use one of: {listed(reads)}" if reads else "use another plugin, or a `prompt`"
        yield ("call",), f"{cause}; {advice}."
    else:
        yield from _argument_findings(entry, arguments, content)


def _only_reads(entry: CatalogEntry) -> bool:
    return entry.command.effect == "read" and not entry.manifest.assistant


def _argument_findings(
    entry: CatalogEntry, arguments: Mapping[str, str], content: _Schema
) -> Iterator[Finding]:
    given: set[str] = set()
    for name, path in arguments.items():
        if not (parameter := entry.parameters.get(fold(name))):
            advice = suggestion(name, [one.name for one in entry.parameters.values()])
            problems = [f"`{clipped(name)}` is not an argument of `{entry.name}`; {advice}"]
        elif parameter.name in given:
            problems = [f"`{parameter.name}` is given twice; keep one."]
        else:
            given.add(parameter.name)
            problems = _value_problems(entry, parameter.name, path, content)
        yield from ((("arguments", name), problem) for problem in problems)
    for parameter in entry.parameters.values():
        if parameter.required and parameter.name not in given:
            yield ("arguments",), f"`{entry.name}` needs `{parameter.name}`; add it to `arguments`."


def _value_problems(entry: CatalogEntry, name: str, path: str, content: _Schema) -> list[str]:
    try:
        tree = compiled(path)
    except SelectionError:
        return []  # `path_findings` has it.
    if tree["type"] == "literal" and tree["value"] is not None:
        problems = problems_in_example(entry, {name: tree["value"]})
        return [problem for problem in problems if problem.startswith((f"`{name}`", f"`{name}."))]
    field = content.get("properties", {}).get(tree["value"]) if tree["type"] == "field" else None
    has = field.get("type") if isinstance(field, dict) else None
    wants = entry.parameter(name).argument.json_schema.get("type")
    if isinstance(has, str) and isinstance(wants, str) and _kind(has) != _kind(wants):
        cause = f"`{name}` takes the type {wants}, but `{tree['value']}` has the type {has}"
        return [f"{cause}; read another field, or convert it with a JMESPath function."]
    return []


def _kind(type: str) -> str:
    return "number" if type == "integer" else type
