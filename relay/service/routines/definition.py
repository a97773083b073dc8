"""What a routine is, and whether a user's plugins can carry it out."""

from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from relay.calls.allow_list import AllowList, allowed_in
from relay.calls.asset_references import Verbatim
from relay.calls.call import Call
from relay.calls.parser.scanner import parse_one
from relay.calls.values import problems_in_example
from relay.engine import Engine
from relay.errors import RelayError
from relay.manifest.model import RESERVED_NAMES
from relay.names import fold, suggestion
from relay.text import clipped

ANSWER = "{answer}"
_Line = Annotated[str, StringConstraints(max_length=4000)]


class Routine(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    name: Annotated[str, StringConstraints(max_length=100)] = ""
    prompt: Annotated[str, StringConstraints(max_length=100_000)] = Field(
        default="", description="What to ask, or a `!plugin command` line"
    )
    schedule: _Line | None = Field(default=None, description="Cron, in `zone`")
    webhook: bool = False
    reminders: bool = Field(default=False, description="Sends each due reminder through `notify`")
    allow: list[_Line] = Field(
        default=[], max_length=100, description="`plugin command`, and any arguments that it fixes"
    )
    sources: list[_Line] = Field(
        default=[], max_length=100, description="The plugins whose data may flow into those writes"
    )
    notify: _Line | None = Field(
        default=None, description=f'A call that sends the answer, with "{ANSWER}" as one value'
    )
    assistant: _Line | None = None
    model: _Line | None = None
    zone: _Line | None = Field(default=None, description="Default: that of the user's latest chat")


def check(routine: Routine, engine: Engine, usual: Engine) -> None:
    """`engine` has the plugins of the routine's assistant, and `usual` has all."""
    if not routine.name.strip():
        raise RelayError("A routine needs a `name`.")
    if [routine.schedule is not None, routine.webhook, routine.reminders].count(True) != 1:
        raise RelayError("A routine needs one trigger: a `schedule`, `webhook` or `reminders`.")
    if routine.reminders and (routine.prompt or routine.allow or not routine.notify):
        raise RelayError("A routine for reminders needs `notify`, and has no `prompt` or `allow`.")
    if not routine.reminders and not routine.prompt.strip():
        raise RelayError("A routine needs a `prompt`: what to ask, or a `!plugin command` line.")
    if routine.prompt.lstrip().startswith("!"):
        _check_calls(routine.prompt, engine)
    allow_list(routine, usual)
    if routine.notify:
        notice(routine.notify, "An answer", usual)


def allow_list(routine: Routine, engine: Engine) -> AllowList:
    catalog, sources = engine.catalog, []
    for name in routine.sources:
        if not (manifest := catalog.plugin(name)):
            advice = suggestion(name, [one.name for one in catalog.manifests.values()])
            raise RelayError(f"`{clipped(name)}` in `sources` is not a plugin; {advice}")
        sources.append(manifest.name)
    return AllowList(allowed_in(routine.allow, catalog, engine.limits), tuple(sources))


def notice(line: str, answer: str, engine: Engine) -> Call:
    """The answer goes in as one value, and is never read as a call or a reference."""
    call = parse_one("!" + line.strip().removeprefix("!"), engine.catalog, engine.limits)
    entry = engine.catalog.get(call.plugin, call.command)
    if call.error or not entry:
        raise RelayError(f"In `notify`: {call.error}")
    is_plain = entry.plugin not in RESERVED_NAMES and entry.manifest.service != "routines"
    if not is_plain or entry.manifest.assistant or entry.command.effect == "destructive":
        raise RelayError(f"`{entry.plugin} {entry.name}` cannot send an answer; choose another.")
    given = {entry.parameter(k).name for k in call.arguments if fold(k) in entry.spellings}
    names = [name for name, value in call.arguments.items() if value == ANSWER]
    names = names or [
        p.name for p in entry.parameters.values() if p.required and p.name not in given
    ]
    if len(names) != 1:
        raise RelayError(f'In `notify`, write "{ANSWER}" for the argument that takes the answer.')
    if problems := problems_in_example(entry, {**call.arguments, names[0]: "An answer"}):
        raise RelayError(f"In `notify`: {problems[0]}")
    return replace(call, arguments={**call.arguments, names[0]: Verbatim(answer)})


def _check_calls(prompt: str, engine: Engine) -> None:
    for call in engine.parse(prompt) or [parse_one(prompt, engine.catalog, engine.limits)]:
        entry = engine.catalog.get(call.plugin, call.command)
        problems = (
            [call.error] if call.error or not entry else problems_in_example(entry, call.arguments)
        )
        if entry and entry.manifest.service == "routines":
            problems = ["A routine cannot make or change routines."]
        if problems:
            raise RelayError(f"In `prompt`: {problems[0]}")
