"""From the arguments that a call gives to the values that are sent."""

import base64
from collections.abc import Mapping
from datetime import datetime
from itertools import islice
from typing import Any

from relay.assets import Asset, as_text
from relay.calls.asset_references import BadReferenceError, as_file, references_in, resolved
from relay.calls.due.readings import DUE_FORMAT, resolve_due
from relay.calls.templates import UnfitValueError, filled
from relay.calls.times import EXAMPLE_TIME, with_times
from relay.calls.validation import name_problems, value_problems, with_defaults
from relay.manifest.catalog import CatalogEntry, Parameter
from relay.manifest.model import Value

_MOST_PROBLEMS = 8


def final_values(
    entry: CatalogEntry, given: Mapping[str, Any], assets: Mapping[str, Asset] | None, now: datetime
) -> tuple[dict[str, Any], list[str]]:
    """The values, and what forbids sending them. Without `assets`, none is looked up."""
    values: dict[str, Any] = {}
    problems = list(islice(name_problems(entry, given), _MOST_PROBLEMS))
    for name, written in with_defaults(entry, given).items():
        parameter = entry.parameter(name)
        try:
            is_cleared = written is None and entry.command.body_kind == "json"
            if parameter.argument.takes_files and is_cleared:
                values[name] = None
                continue
            if parameter.argument.takes_files and assets is not None:
                files = as_file(written, name, assets)
                # A step's own command decides how a file is sent.
                values[name] = written if entry.command.steps else _files(files, parameter, entry)
                continue
            value = written if assets is None else resolved(written, parameter.shape, assets)
        except BadReferenceError as error:
            problems.append(f"`{name}` {error}.")
            continue
        if parameter.shape.get("format") == DUE_FORMAT and isinstance(value, str) and value.strip():
            try:
                value = resolve_due(value, now).isoformat()
            except ValueError as error:
                problems.append(f"`{name}`: {error}")
                continue
        value = with_times(value, parameter.shape, now)
        problems += islice(value_problems(entry, parameter, value), _MOST_PROBLEMS)
        values[name] = value if problems else _encoded(value, parameter.argument)
    if entry.command.template and assets is not None and not problems:
        try:
            filled(entry.command, values)
        except UnfitValueError as error:
            problems.append(str(error))
    return values, problems[:_MOST_PROBLEMS]


def problems_in_example(entry: CatalogEntry, given: Mapping[str, Any]) -> list[str]:
    """An example's assets do not exist, so an argument that names one is taken on trust."""
    trusted = tuple(f"`{name}`" for name, value in given.items() if any(references_in(value)))
    problems = final_values(entry, given, None, EXAMPLE_TIME)[1]
    return [p for p in problems if not p.startswith(trusted) or "is not an argument" in p]


def _files(files: Asset | list[Any], parameter: Parameter, entry: CatalogEntry) -> Any:
    argument, command = parameter.argument, entry.command
    if isinstance(files, list):
        if argument.type == "file" or not all(isinstance(file, Asset) for file in files):
            raise BadReferenceError("takes one file here, not a list")
        return [_files(file, parameter, entry) for file in files]
    if argument.encoding or (argument.items and argument.items.encoding):
        return base64.b64encode(files.data).decode()
    in_body = command.place_of(argument) == "body"
    if in_body and command.body_kind in ("multipart", "raw"):
        return files
    if not in_body or (text := as_text(files.data)) is None:
        raise BadReferenceError("cannot carry this file: the manifest needs `encoding` for it")
    return text


def _encoded(value: Any, rules: Value) -> Any:
    if isinstance(value, list) and rules.items:
        return [_encoded(item, rules.items) for item in value]
    if rules.encoding and isinstance(value, str):
        return base64.b64encode(value.encode()).decode()
    return value
