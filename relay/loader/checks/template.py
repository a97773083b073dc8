"""Faults in a command's `template`, and in the arguments that the relay generates."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from relay.calls.templates import (
    MARK,
    NOT_XML,
    ONLY_CONTENT,
    PROPERTY,
    UnfitValueError,
    calendar_lines,
    filled,
    marked,
)
from relay.loader.checks.connection import or_add
from relay.manifest.model import Argument, Command
from relay.manifest.source import Finding, Location
from relay.manifest.templates import Slot, has_lone_brace, syntax_of
from relay.text import clipped

_OTHER_CHARSET = re.compile(r"""(?:charset|^\s*<\?xml[^>]*encoding)\s*=\s*["']?+(?!utf-8)""", re.I)
_NOT_FOR_VALUES = re.compile(r"<!\[CDATA\[.*?]]>|<!--.*?-->|<\?.*?\?>|<!DOCTYPE[^>]*>", re.DOTALL)
_FORMATS = {"uuid": (None, "uuid"), "now": (None, "date", "date-time", "unix-time")}
_BRACES = "For a brace itself, write `{{` or `}}`."


def template_findings(at: Location, command: Command) -> Iterator[Finding]:
    for index, argument in enumerate(command.args):
        here, name = (*at, "args", index), argument.name
        yield from (((*here, "generate"), fault) for fault in _generated(argument))
        is_unused = command.place_of(argument) == "body" and name not in command.slot_names
        if command.template is not None and is_unused:
            yield here, f"`{name}` would not be sent; add `{{{name}}}` to `template`, or set `in`."
    if command.template is not None:
        yield from (((*at, "template"), fault) for fault in _template(command, command.template))


def _generated(argument: Argument) -> Iterator[str]:
    if not argument.generate:
        return
    for field in sorted(argument.model_fields_set & {"const", "default", "enum", "encoding"}):
        yield f"The relay generates `{argument.name}`, so remove `{field}`."
    types = (None, "string", "integer") if argument.format == "unix-time" else (None, "string")
    if argument.type not in types or argument.format not in _FORMATS[argument.generate]:
        yield f'"generate": "{argument.generate}" does not fit its `type` or `format`; remove them.'


def _template(command: Command, template: str) -> list[str]:
    if not (syntax := syntax_of(command.body)):
        return [
            "`template` needs a `body` that Relay can escape values for: application/xml, "
            "text/xml, a +xml type, text/calendar or text/plain. For JSON, use `wire`."
        ]
    in_xml = syntax == "xml" and _OTHER_CHARSET.match(template)
    if in_xml or _OTHER_CHARSET.search(command.body or ""):
        return ["A template is sent as UTF-8; remove the other encoding."]
    if found := NOT_XML.search(template):
        return [f"`template` holds the control character U+{ord(found[0]):04X}; remove it."]
    if has_lone_brace(template):
        return [f"`template` has a brace without its partner; write `{{name}}`. {_BRACES}"]
    text, slots = marked(template)
    faults = [fault for slot in dict.fromkeys(slots) for fault in _slot(slot, command)]
    if faults:
        return faults
    arguments = [next(one for one in command.args if one.name == slot.name) for slot in slots]
    faults += {"xml": _xml, "icalendar": _calendar, "text": _text}[syntax](text, arguments)
    try:
        filled(command, {})
    except UnfitValueError as error:
        faults.append(f"The `const` of {error}")
    return faults


def _slot(slot: Slot, command: Command) -> Iterator[str]:
    argument = next((one for one in command.args if one.name == slot.name), None)
    written = clipped(slot.name)
    if not argument:
        advice = or_add(written, [one.name for one in command.args], "args")
        yield f"`{{{written}}}` has no argument; {advice} {_BRACES}"
    elif slot.form not in ("", "icalendar"):
        yield f"Only `icalendar` can follow the colon in `{{{written}:{clipped(slot.form)}}}`."
    elif slot.form and not argument.time_format:
        yield f'`{{{written}:icalendar}}` is for a time; give `{written}` "format": "date-time".'
    elif (item := argument.items or argument).json_schema.get("type") == "object":
        yield f"`{written}` is an object, which has no text; make each field an argument."
    elif item.type == "file" and not (item.encoding or argument.encoding):
        yield f'`{written}` is a file; give it "encoding": "base64", or make it a string.'


def _xml(text: str, arguments: list[Argument]) -> Iterator[str]:
    for part in _NOT_FOR_VALUES.findall(text):
        for number in MARK.findall(part):
            yield (
                f"`{{{arguments[int(number)].name}}}` is in CDATA, a comment or a declaration, "
                "where it cannot be escaped; put it in an element's text or an attribute's value."
            )
    try:
        # No name may hold `%`, so this also finds a slot that is part of a name.
        expat.ParserCreate(namespace_separator=" ").Parse(MARK.sub("%", text), True)
    except expat.ExpatError as error:
        yield (
            f"`template` is not valid XML ({error}). "
            "An argument can stand only in an element's text or in an attribute's value."
        )
    root = re.search(r"<[^?!]", text)
    inner = ONLY_CONTENT.finditer(text, root.end() if root else 0)
    repeatable = {int(match[2]) for match in inner}
    for number, argument in enumerate(arguments):
        if _is_list(argument) and number not in repeatable:
            name = argument.name
            yield f"`{name}` is a list; give it an element to repeat: `<item>{{{name}}}</item>`."


def _calendar(text: str, arguments: list[Argument]) -> Iterator[str]:
    for line in calendar_lines(text):
        written = clipped(MARK.sub(lambda mark: f"{{{arguments[int(mark[1])].name}}}", line))
        own = [arguments[int(number)] for number in MARK.findall(line)]
        forms, match = {argument.time_format for argument in own}, PROPERTY.fullmatch(line)
        if not match or MARK.search(match[2]) or (own and match[1].upper() in ("BEGIN", "END")):
            yield f"`{written}` must be `NAME:value`, with arguments only in a property's value."
        elif "date-time" in forms and "TZID=" in match[2].upper():
            yield f"In `{written}`, the time is sent in UTC; remove `TZID`."


def _text(_: str, arguments: list[Argument]) -> Iterator[str]:
    for argument in filter(_is_list, arguments):
        yield f"`{argument.name}` is a list, which plain text has no form for; make it a string."


def _is_list(argument: Argument) -> bool:
    return argument.json_schema.get("type") == "array" or isinstance(argument.const, list)
