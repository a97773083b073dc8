"""The arguments of a step, from its command's arguments and the earlier replies."""

from collections.abc import Mapping
from typing import Any

from relay.calls.asset_references import references_in, verbatim
from relay.calls.coercion import from_data
from relay.manifest.catalog import CatalogEntry, Parameter
from relay.replies.compact import render
from relay.replies.lookups import ARGS, NoSingleMatchError, arguments_in, evaluate, picks, roots
from relay.replies.selection import SelectionError
from relay.text import listed


class StepError(Exception):
    """The message tells the model what was found."""


def step_arguments(entry: CatalogEntry, position: int, scope: Mapping[str, Any]) -> dict[str, Any]:
    files = [p.name for p in entry.parameters.values() if p.argument.takes_files]
    named_files = set(references_in([scope[ARGS].get(name) for name in files]))
    arguments = {}
    for name, expression in entry.command.steps[position].arguments.items():
        parameter = entry.steps[position].parameter(name)
        value = _single(_value(expression, scope, parameter), expression, scope, parameter)
        if value is not None or _sends_null(expression, scope, parameter):
            arguments[parameter.name] = verbatim(from_data(value, parameter.shape), named_files)
    return arguments


def _value(expression: str, scope: Mapping[str, Any], parameter: Parameter) -> Any:
    try:
        return evaluate(expression, scope)
    except SelectionError as error:
        raise StepError(f"The plugin's expression for `{parameter.name}` {error}.") from None
    except NoSingleMatchError as miss:
        raise StepError(str(miss)) from None


def _single(value: Any, expression: str, scope: Mapping[str, Any], parameter: Parameter) -> Any:
    """Where one value is wanted and a reply gives a list, that list must have one item."""
    replies = [name for name in dict.fromkeys(roots(expression)) if name != ARGS]
    types = parameter.shape.types
    is_list_for_one = isinstance(value, list) and bool(types) and "array" not in types
    if is_list_for_one and len(value) == 1:
        return value[0]
    was_sought = parameter.required or (picks(expression) and _has_its_arguments(expression, scope))
    is_missing = value is None and was_sought and not parameter.shape.admits_null
    if not replies or not (is_list_for_one or is_missing):
        return value
    if not any(scope.get(name) for name in replies):
        empty = listed([f"`{name}`" for name in replies])
        raise StepError(f"No value was found for `{parameter.name}`, as {empty} came back empty.")
    found = f"{len(value)} values were" if value else "No value was"
    shown = "\n".join(render(scope.get(name)) for name in replies)
    raise StepError(f"{found} found for `{parameter.name}`, which takes one. The choices:\n{shown}")


def _has_its_arguments(expression: str, scope: Mapping[str, Any]) -> bool:
    return all(name in scope[ARGS] for name in arguments_in(expression) or ())


def _sends_null(expression: str, scope: Mapping[str, Any], parameter: Parameter) -> bool:
    """An argument that was left out stays out. A null that was written, or read, is a value."""
    if not _has_its_arguments(expression, scope):
        return False
    is_written = set(roots(expression)) <= {ARGS}
    return parameter.keeps_null if is_written else parameter.shape.admits_null
