"""The faults of a manifest that a schema cannot express."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from relay.calls.parser.scanner import parse, parse_one
from relay.calls.times import EXAMPLE_TIME, with_times
from relay.calls.validation import value_problems
from relay.calls.values import problems_in_example
from relay.limits import Limits
from relay.loader.checks.auth import auth_findings
from relay.loader.checks.connection import (
    address_findings,
    connection_findings,
    header_findings,
    or_add,
)
from relay.loader.checks.mcp import mcp_findings
from relay.loader.checks.reply import reply_findings
from relay.loader.checks.step import step_findings
from relay.loader.checks.template import template_findings
from relay.manifest.catalog import Catalog, CatalogEntry
from relay.manifest.model import PLACEHOLDER, Argument, Command, Manifest, Setting
from relay.manifest.pointers import pointer_of
from relay.manifest.schemas import DEFS, Shape, broken_rule, compile_schema, references
from relay.manifest.source import Finding, Location
from relay.names import fold
from relay.text import clipped

_STYLES = {
    "path": ("simple", "label", "matrix"),
    "header": ("simple",),
    "cookie": ("form",),
    "query": ("form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"),
}


def manifest_findings(manifest: Manifest) -> Iterator[Finding]:
    yield from _repeats(("settings",), manifest.settings)
    yield from _repeats(("commands",), manifest.commands)
    yield from connection_findings(manifest)
    yield from auth_findings(manifest)
    yield from mcp_findings(manifest)
    broken = list(_schema_faults(("$defs",), {"$defs": manifest.defs}, manifest))
    if manifest.defs and not broken:
        everything = [{"$ref": DEFS + name} for name in manifest.defs]
        broken += _compiles(("$defs",), {"anyOf": everything, "$defs": manifest.defs})
    yield from broken
    catalog = Catalog([manifest])
    for index, command in enumerate(manifest.commands):
        at, entry = ("commands", index), CatalogEntry(manifest, command)
        yield from _repeats((*at, "args"), command.args)
        yield from _endpoint(at, entry)
        yield from _wire_clashes(at, command)
        yield from reply_findings(at, entry)
        yield from step_findings(at, entry)
        yield from (in_template := list(template_findings(at, command)))
        unusable = bool(broken or in_template)
        for position, argument in enumerate(command.args):
            here = (*at, "args", position)
            yield from _placement(here, argument, command)
            faults = list(_value_rules(here, argument, manifest))
            yield from faults or ([] if broken else _own_values(here, argument, entry))
            unusable = unusable or bool(faults)
        if not unusable and manifest.name and command.name and not command.hidden:
            yield from _examples(at, entry, catalog)
            yield from _lookups(at, entry, catalog)


def _repeats(at: Location, named: Sequence[Setting | Command | Argument]) -> Iterator[Finding]:
    seen = set()
    for index, item in enumerate(named):
        if item.name and fold(item.name) in seen:
            yield (
                (*at, index, "name"),
                f"`{item.name}` is a duplicate; rename one. Names ignore case, `-` and `_`.",
            )
        seen.add(fold(item.name))


def _endpoint(at: Location, entry: CatalogEntry) -> Iterator[Finding]:
    command, here = entry.command, (*at, "endpoint")
    if command.api_url:
        yield from address_findings((*at, "apiURL"), command.api_url, entry.manifest)
    if re.match(r"\w+://", command.endpoint):
        yield here, "`endpoint` is only a path, such as `/items`; put the rest in `apiURL`."
    if re.search(r"[{}]", PLACEHOLDER.sub("", command.endpoint)):
        yield here, "`endpoint` has a brace without its partner; write `{name}`."
    if "{" in command.endpoint.partition("?")[2]:
        yield here, "A placeholder cannot follow `?`; remove it and declare a query argument."
    if ".." in command.endpoint.split("/"):
        yield here, "`endpoint` cannot hold `..`; give the command an `apiURL` of its own."
    filled = {command.placeholder_of(a) for a in command.args if command.place_of(a) == "path"}
    for name in command.placeholders:
        if name not in filled:
            advice = or_add(name, [argument.name for argument in command.args], "args")
            yield here, f"`{{{name}}}` has no path argument; {advice}"


def _placement(at: Location, argument: Argument, command: Command) -> Iterator[Finding]:
    name, place = argument.name, command.place_of(argument)
    if place == "path" and command.endpoint and not command.placeholder_of(argument):
        yield (*at, "in"), f"`{name}` is in the path; add `{{{name}}}` to `endpoint`."
    if place in ("header", "cookie") and name:
        yield from header_findings((*at, "wire"), argument.wire_name)
    if argument.slashes and place != "path":
        yield (*at, "slashes"), "`slashes` is only for a path argument; remove it."
    if argument.wire == "" and place != "body":
        yield (*at, "wire"), "An empty `wire` means the whole body; give a name, or remove it."
    styles = _STYLES.get(place, _STYLES["query"])
    if argument.style not in (None, "json", *styles):
        yield (*at, "style"), f"In the {place}, `style` must be one of {', '.join(styles)}."
    if argument.is_const and argument.has_default:
        yield (*at, "default"), "`const` is always sent, so remove `default`."


def _wire_clashes(at: Location, command: Command) -> Iterator[Finding]:
    body = [argument for argument in command.args if command.place_of(argument) == "body"]
    if command.template is not None:
        return
    if command.body_kind == "raw" and len(body) != 1:
        yield (
            (*at, "body"),
            f"A body of {command.body} is one argument, not {len(body)}; "
            "set `in` on the others, or add a `template`.",
        )
    if command.body_kind != "json":
        return
    owners: dict[tuple[str, ...], str] = {}
    for argument in sorted(body, key=lambda argument: len(pointer_of(argument))):
        pointer = pointer_of(argument)
        other = next(
            (owners[pointer[:n]] for n in range(len(pointer) + 1) if pointer[:n] in owners), None
        )
        if other and fold(other) != fold(argument.name):
            yield (
                (*at, "args", command.args.index(argument), "wire"),
                f"`{argument.name}` and `{other}` fill the same part of the body; change a `wire`.",
            )
        owners[pointer] = argument.name


def _value_rules(at: Location, argument: Argument, manifest: Manifest) -> Iterator[Finding]:
    low, high, schema = argument.min, argument.max, argument.json_schema
    if low is not None and high is not None and low > high:
        yield (*at, "min"), f"`min` ({low}) is above `max` ({high}); swap them."
    elif argument.items and schema.get("type") not in ("array", None):
        yield (*at, "items"), '`items` needs "type": "array".'
    elif faults := list(_schema_faults((*at, "schema"), schema, manifest)):
        yield from faults
    elif argument.model_fields_set & {"full_schema", "pattern", "min", "max", "items"}:
        # Shared definitions were compiled once already, so stand-ins do for them here.
        shared = {ref.removeprefix(DEFS): True for ref in references(schema)}
        defs = {**shared, **schema.get("$defs", {})}
        field = "pattern" if argument.pattern else "schema"
        yield from _compiles((*at, field), {**schema, "$defs": defs})


def _schema_faults(at: Location, schema: dict[str, Any], manifest: Manifest) -> Iterator[Finding]:
    for reference in sorted(set(references(schema))):
        name = reference.removeprefix(DEFS)
        known = name in manifest.defs or name in schema.get("$defs", ())
        if not reference.startswith(DEFS) or not known:
            yield at, f"`{clipped(reference)}` is not `#/$defs/NAME`; nothing else is ever fetched."


def _compiles(at: Location, schema: dict[str, Any]) -> Iterator[Finding]:
    try:
        compile_schema(schema)
    except ValueError as error:
        reason = clipped(str(error).partition("\n")[0], 200)
        yield at, f"The rules for this value cannot be used: {reason}."


def _own_values(at: Location, argument: Argument, entry: CatalogEntry) -> Iterator[Finding]:
    parameter = entry.parameters.get(fold(argument.name))
    if argument.has_default and parameter and parameter.argument is argument:
        default = with_times(argument.default, parameter.shape, EXAMPLE_TIME)
        for problem in value_problems(entry, parameter, default):
            yield (*at, "default"), f"The default of {problem}"
    if argument.encoding and argument.type not in (None, "string", "file"):
        yield (*at, "encoding"), "`encoding` is only for a string or a file; remove it."
    if argument.enum and argument.type:
        kind = Shape({"type": argument.json_schema["type"]}, {})
        for index, choice in enumerate(argument.enum):
            for error in kind.errors(choice) if choice is not None else ():
                yield (*at, "enum", index), f"Each value in `enum` {broken_rule(error)}."


def _lookups(at: Location, entry: CatalogEntry, catalog: Catalog) -> Iterator[Finding]:
    for index, argument in enumerate(entry.command.args):
        if not argument.lookup:
            continue
        here = (*at, "args", index, "from")
        call = parse_one(f"!{entry.plugin} {argument.lookup}", catalog, Limits())
        source = catalog.get(call.plugin, call.command)
        if call.error or not source:
            yield here, f"`from` must name a command of this plugin. {call.error}"
        elif source.command.effect != "read" or source.command is entry.command:
            yield here, f"`from` must name another command that only reads, not `{source.name}`."
        else:
            # The model fills in the required arguments that are not fixed here.
            for problem in problems_in_example(source, call.arguments):
                if not problem.startswith("Missing"):
                    yield here, f"In `from`: {problem}"


def _examples(at: Location, entry: CatalogEntry, catalog: Catalog) -> Iterator[Finding]:
    for index, example in enumerate(entry.command.examples):
        here = (*at, "examples", index, "call")
        calls = parse(example.call, catalog, Limits())
        if example.call and not calls:
            start = f"!{entry.plugin} {entry.name}"
            yield here, f"This example is not a call; begin it with `{start}`."
        for call in calls:
            called = catalog.get(call.plugin, call.command)
            if call.error or not called:
                yield here, f"This example does not parse. {call.error}"
            elif called.command is entry.command:
                for problem in problems_in_example(entry, call.arguments):
                    yield here, f"In this example: {problem}"
            else:
                yield here, f"This example calls `{call.command}`; move it to that command."
