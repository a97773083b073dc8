"""A call in words, for the person who is asked to approve it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import Any, Literal
from urllib.parse import urlsplit

from relay.assets import Asset, Label, id_of
from relay.calls.asset_references import is_reference, references_in
from relay.calls.validation import with_defaults
from relay.limits import size_text
from relay.manifest.catalog import CatalogEntry, Parameter
from relay.manifest.server import STDIO
from relay.text import clipped, encodable, one_line, value_text

_LONGEST_VALUE = 20_000


@dataclass(frozen=True)
class ShownArgument:
    name: str
    text: str | None
    """The value that will be sent. None if the argument is left out."""
    description: str = ""
    editable: str | None = None
    """The value as one would type it. None if it is too long, or comes from a file."""
    kind: Literal["text", "time", "date"] = "text"
    choices: tuple[str, ...] = ()
    optional: bool = False
    """Whether the request can do without it."""
    files: tuple[Label, ...] = ()


@dataclass(frozen=True)
class CallSummary:
    action: str
    """The command's description."""
    service: str
    arguments: tuple[ShownArgument, ...] = ()

    def __str__(self) -> str:
        # Further lines are marked, so that no value can pose as another argument.
        values = (f"  {one.name}: {one.text}".replace("\n", "\n    | ") for one in self.given)
        return "\n".join([f"{self.action} · {self.service}", *values])

    @property
    def given(self) -> list[ShownArgument]:
        return [one for one in self.arguments if one.text is not None]

    def brief(self) -> "CallSummary":
        """Without what only a correction needs, since a list may have hundreds of rows."""
        arguments = (ShownArgument(one.name, one.text, files=one.files) for one in self.given)
        return replace(self, arguments=tuple(arguments))


def summary_of(
    entry: CatalogEntry,
    url: str,
    given: Mapping[str, Any],
    values: Mapping[str, Any],
    assets: Mapping[str, Asset],
    zone: tzinfo | None,
) -> CallSummary:
    """`given` are the arguments as they were written, and `values` are those that are sent."""
    written = with_defaults(entry, given)
    arguments = (
        _argument(one, written[one.name], values[one.name], assets, zone)
        if one.name in written
        else _blank(one)
        for one in entry.parameters.values()
    )
    action = entry.command.description.strip().partition("\n")[0] or entry.name
    service = f"{entry.plugin} ({_place(url)})"
    return CallSummary(clipped(one_line(action), 200), service, tuple(arguments))


def _place(url: str) -> str:
    if url.startswith(STDIO):
        return "a program on Relay's machine"
    host = urlsplit(url).netloc
    return "built in" if host.endswith(".builtin") or not host else host


def _blank(parameter: Parameter) -> ShownArgument:
    shape, argument = parameter.shape, parameter.argument
    choices = [True, False] if shape.types == {"boolean"} else shape.choices
    blank = ShownArgument(
        parameter.name,
        None,
        clipped(one_line(argument.description), 200),
        editable=None if argument.takes_files else "",
        choices=tuple(map(value_text, choices)) if len(choices) <= 100 else (),
        optional=not parameter.required and not argument.has_default,
    )
    if shape.get("format") in ("date-time", "unix-time"):
        return replace(blank, kind="time")
    return replace(blank, kind="date") if shape.get("format") == "date" else blank


def _argument(
    parameter: Parameter, written: Any, value: Any, assets: Mapping[str, Asset], zone: tzinfo | None
) -> ShownArgument:
    blank, rules = _blank(parameter), parameter.argument
    if rules.takes_files or rules.encoding or (rules.items and rules.items.encoding):
        value = written  # Nobody can read base64.
    named = [one for one in references_in(written) if id_of(one) in assets]
    if named:
        files = dict.fromkeys(assets[id_of(one)].label for one in named)
        text = _text(_with_names(written, value, assets))
        return replace(blank, text=text, editable=None, files=tuple(files))
    if moment := _moment(value, parameter.shape.get("format"), zone):
        clock = f"{moment:%H:%M:%S}" if moment.second else f"{moment:%H:%M}"
        text = f"{moment:%A} {moment.day} {moment:%B %Y}, {clock} {moment:%Z}"
        return replace(blank, text=text, editable=f"{moment.date()}T{clock}", kind="time")
    text = _text(value)
    is_editable = blank.editable is not None and text == value_text(value)
    return replace(blank, text=text, editable=text if is_editable else None)


def _with_names(written: Any, value: Any, assets: Mapping[str, Asset]) -> Any:
    """The value, with each whole asset's name and size in place of its content."""
    if is_reference(written) and (asset := assets.get(id_of(written))):
        name = f"{asset.name} ({size_text(len(asset.data))})"
        return f"{clipped(value_text(value), 2000)} (from {name})" if "#" in written else name
    if isinstance(written, dict) and isinstance(value, dict):
        return {key: _with_names(written.get(key), item, assets) for key, item in value.items()}
    if isinstance(written, list) and isinstance(value, list):
        if len(written) == 1 and is_reference(written[0]):
            return _with_names(written[0], value, assets)
        return [_with_names(one, item, assets) for one, item in zip(written, value, strict=True)]
    return value


def _text(value: Any) -> str:
    text = encodable(value_text(value))
    rest = len(text) - _LONGEST_VALUE
    return f"{text[:_LONGEST_VALUE]}… ({rest:,} more characters)" if rest > 0 else text


def _moment(value: Any, form: str | None, zone: tzinfo | None) -> datetime | None:
    """Without a `format`, text that looks like a time is only text."""
    with suppress(ValueError, OverflowError, OSError):
        if form == "unix-time" and isinstance(value, int | str):
            return datetime.fromtimestamp(int(value), zone)
        if form and isinstance(value, str) and (moment := datetime.fromisoformat(value)).tzinfo:
            return moment.astimezone(zone)
    return None
