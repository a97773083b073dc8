"""Faults in a command's `steps`, and in `hidden`."""

from collections.abc import Collection, Iterator

from relay.manifest.catalog import CatalogEntry
from relay.manifest.effects import strongest
from relay.manifest.model import Command, CommandStep, Manifest
from relay.manifest.source import Finding, Location
from relay.names import fold, suggestion
from relay.replies.lookups import ARGS, arguments_in, roots
from relay.replies.selection import SelectionError
from relay.text import clipped, listed

_OF_REQUESTS = {
    *("endpoint", "api_url", "body", "template", "timeout", "pagination", "poll"),
    *("tool", "pin"),
}
_OF_ARGUMENTS = {"place", "wire", "style", "explode", "slashes", "encoding", "const"}


def step_findings(at: Location, entry: CatalogEntry) -> Iterator[Finding]:
    command, manifest = entry.command, entry.manifest
    if command.hidden:
        yield from _hidden(at, command, manifest)
    yield from _examples(at, command)
    if not command.steps:
        return
    yield from _misplaced_fields(at, command)
    known = [ARGS]
    for position, step in enumerate(command.steps):
        here = (*at, "steps", position)
        yield from _called(here, step, manifest)
        for name, expression in step.arguments.items():
            yield from _expression((*here, "with", name), expression, known, entry)
        if step.name in known:
            yield (*here, "as"), f"The name `{step.name}` is taken; choose another."
        known += [step.name] if step.name else []
    if command.response.select:
        yield from _expression((*at, "response", "select"), command.response.select, known, entry)
    effect = strongest(one.command.effect for one in entry.steps)
    if command.effect != effect and len(entry.steps) == len(command.steps):
        advice = "remove it, and state it on the command that the step calls"
        yield (*at, "effect"), f"By its steps, the `effect` of this command is {effect}; {advice}."


def _hidden(at: Location, command: Command, manifest: Manifest) -> Iterator[Finding]:
    called = {fold(step.call) for one in manifest.commands for step in one.steps}
    if fold(command.name) not in called:
        yield (*at, "hidden"), "No step calls this hidden command; add one, or remove `hidden`."
    if command.examples:
        advice = "move them to the command whose step calls it"
        yield (*at, "examples"), f"A model cannot call a hidden command; {advice}."


def _examples(at: Location, command: Command) -> Iterator[Finding]:
    for position, example in enumerate(command.examples):
        here, given = (*at, "examples", position), example.model_fields_set
        if example.replies and not command.steps:
            yield (*here, "replies"), "`replies` is for a command with `steps`; use `reply`."
        elif command.steps and given - {"ask", "call"} and not example.replies:
            yield here, "With `steps`, an example that tests needs `replies`: one for each step."
        elif command.steps and "reply" in given:
            yield (*here, "reply"), "With `steps`, every sample reply goes in `replies`."
        elif len(example.replies) > len(command.steps):
            yield (*here, "replies"), "There are more `replies` than `steps`; give one for each."


def _misplaced_fields(at: Location, command: Command) -> Iterator[Finding]:
    advice = "move it to the command that the step calls"
    given = command.model_dump(include=_OF_REQUESTS, exclude_unset=True, by_alias=True)
    for key in given:
        yield (*at, key), f"A command with `steps` sends no request of its own, so {advice}."
    for key in command.response.model_dump(exclude={"select"}, exclude_unset=True):
        yield (*at, "response", key), f"With `steps`, `response` has only `select`; {advice}."
    for position, argument in enumerate(command.args):
        given = argument.model_dump(include=_OF_ARGUMENTS, exclude_unset=True, by_alias=True)
        for key in given:
            yield (*at, "args", position, key), f"With `steps`, `{key}` has no meaning; {advice}."


def _called(at: Location, step: CommandStep, manifest: Manifest) -> Iterator[Finding]:
    if not step.call:
        return  # The schema has said so.
    if not (command := manifest.command(step.call)):
        advice = suggestion(step.call, [one.name for one in manifest.commands if not one.steps])
        yield (*at, "call"), f"`{clipped(step.call)}` is not a command of this manifest; {advice}"
        return
    if command.steps or manifest.assistant:
        yield (*at, "call"), f"A step is one request, and `{command.name}` is more; call its parts."
        return
    entry, given = CatalogEntry(manifest, command), set()
    for name in step.arguments:
        if not (parameter := entry.spellings.get(fold(name))):
            advice = suggestion(name, [one.name for one in entry.parameters.values()])
            problem = f"`{clipped(name)}` is not an argument of `{command.name}`; {advice}"
            yield (*at, "with", name), problem
        elif parameter.name in given:
            yield (*at, "with", name), f"`{parameter.name}` is given twice; keep one."
        else:
            given.add(parameter.name)
    for parameter in entry.parameters.values():
        if parameter.required and parameter.name not in given:
            yield at, f"`{command.name}` needs `{parameter.name}`; add it to `with`."


def _expression(
    at: Location, expression: str, known: Collection[str], entry: CatalogEntry
) -> Iterator[Finding]:
    try:
        unknown = [name for name in roots(expression) if name not in known]
    except SelectionError as error:
        yield at, f"`{at[-1]}` {error}. A fixed text goes in single quotes."
        return
    for name in unknown:
        choices = listed([f"`{one}`" for one in known])
        cause = f"`{clipped(name)}` is neither `args` nor the `as` of an earlier step"
        yield at, f"{cause}; begin with one of {choices}, or put a fixed text in single quotes."
    names = [parameter.name for parameter in entry.parameters.values()]
    for name in sorted((arguments_in(expression) or set()) - set(names)):
        yield at, f"`args.{clipped(name)}` is not in `args`; {suggestion(name, names)}"
