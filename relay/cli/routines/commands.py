"""The commands that store routines. A server runs them."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError
from typer import Argument, Option

from relay.cli import terminal
from relay.cli.options import with_installation
from relay.errors import RelayError
from relay.names import OWNER
from relay.text import clipped

if TYPE_CHECKING:
    from relay.service.installation import Installation
    from relay.service.routines.manager import RoutineStatus

app = typer.Typer(help="Let an assistant work on a schedule or a webhook.", no_args_is_help=True)

_ADDRESS = ("host", "port", "public_url")
_NEEDS_SERVER = "A running `relay serve` does the work; it needs this database and these plugins."


def _text(flag: str, metavar: str, help: str) -> Any:
    return Option(flag, metavar=metavar, help=help)


Which = Annotated[str, Argument(metavar="ROUTINE", help="Its id or its name.")]
Schedule = Annotated[str | None, _text("--schedule", "CRON", "Such as '0 8 * * mon-fri'.")]
Webhook = Annotated[bool, Option("--webhook", help="Run when a secret address is called.")]
Reminders = Annotated[bool, Option("--reminders", help="Send each due reminder through --notify.")]
Allow = Annotated[
    list[str] | None, _text("--allow", "'PLUGIN COMMAND'", "A write to send unasked. Repeats.")
]
Sources = Annotated[
    list[str] | None, _text("--source", "PLUGIN", "Its data may go into those writes. Repeats.")
]
Notify = Annotated[
    str | None, _text("--notify", "CALL", 'Sends the answer, with "{answer}" as one value.')
]
AssistantName = Annotated[str | None, _text("--assistant", "NAME", "Who does the work.")]
ModelName = Annotated[str | None, _text("--model", "NAME", "Default: the server's.")]
Zone = Annotated[str | None, _text("--zone", "ZONE", "Default: that of your latest chat.")]
Signed = Annotated[
    bool | None,
    Option("--signed/--unsigned", help="Check signatures. Reads the secret from standard input."),
]


@app.command()
@with_installation("plugins", *_ADDRESS)
async def add(
    installation: "Installation",
    name: str,
    prompt: Annotated[str, Argument(help="What to ask, or a `!plugin command` line.")] = "",
    *,
    schedule: Schedule = None,
    webhook: Webhook = False,
    reminders: Reminders = False,
    allow: Allow = None,
    sources: Sources = None,
    notify: Notify = None,
    assistant: AssistantName = None,
    model_name: ModelName = None,
    zone: Zone = None,
    signed: Signed = None,
) -> None:
    """Make a routine. Give one of --schedule, --webhook and --reminders."""
    from relay.service.routines.definition import Routine

    texts = {"notify": notify, "assistant": assistant, "model": model_name, "zone": zone}
    fields = _fields(texts, allow=allow, sources=sources) | _trigger(schedule, webhook, reminders)
    routine = Routine(**_valid(fields | {"name": name, "prompt": prompt}))
    await installation.models.refresh()
    made = await installation.routines(OWNER).add(routine, await _secret() if signed else None)
    _show(made, installation)
    terminal.note(_NEEDS_SERVER)


@app.command()
@with_installation("plugins", *_ADDRESS)
async def edit(
    installation: "Installation",
    which: Which,
    *,
    name: Annotated[str | None, _text("--name", "NAME", "Its new name.")] = None,
    prompt: Annotated[str | None, _text("--prompt", "TEXT", "Its new prompt.")] = None,
    schedule: Schedule = None,
    webhook: Webhook = False,
    reminders: Reminders = False,
    allow: Allow = None,
    sources: Sources = None,
    notify: Notify = None,
    assistant: AssistantName = None,
    model_name: ModelName = None,
    zone: Zone = None,
    signed: Signed = None,
) -> None:
    """Replace the fields that you give. An empty value, as in --allow '', clears one."""
    found = await _find(installation, which)
    texts = {"notify": notify, "assistant": assistant, "model": model_name, "zone": zone}
    fields = _fields(texts, allow=allow, sources=sources) | _trigger(schedule, webhook, reminders)
    fields |= {k: v for k, v in {"name": name, "prompt": prompt}.items() if v is not None}
    if not _valid(fields) and signed is None:
        raise typer.BadParameter("Give at least one option to change.")
    if signed is not None:
        fields["signing_secret"] = await _secret() if signed else None
    await installation.models.refresh()
    _show(await installation.routines(OWNER).change(found.id, fields), installation)


@app.command("list")
@with_installation()
async def list_(installation: "Installation") -> None:
    """List your routines."""
    from relay.cli.routines.listing import summary

    for status in (routines := await installation.routines(OWNER).all()):
        terminal.out(" ".join(summary(status).splitlines()))
    if not routines:
        terminal.note("No routines yet. `relay routine add` makes one.")


@app.command()
@with_installation(*_ADDRESS)
async def show(installation: "Installation", which: Which) -> None:
    """Print a routine, with its webhook's address."""
    _show(await _find(installation, which), installation)


@app.command()
@with_installation()
async def pause(installation: "Installation", which: Which) -> None:
    """Stop a routine from starting."""
    found = await _find(installation, which)
    await installation.routines(OWNER).change(found.id, {"paused": True})
    terminal.note(f"Paused {found.routine.name}.")


@app.command()
@with_installation("plugins")
async def resume(installation: "Installation", which: Which) -> None:
    """Let a paused routine start again."""
    found = await _find(installation, which)
    await installation.models.refresh()
    await installation.routines(OWNER).change(found.id, {"paused": False})
    terminal.note(f"Resumed {found.routine.name}. {_NEEDS_SERVER}")


@app.command()
@with_installation()
async def run(installation: "Installation", which: Which) -> None:
    """Ask the server for a run now, and print the run's id."""
    found = await _find(installation, which)
    routines = installation.routines(OWNER)
    if any(one.state == "new" for one in await routines.history(found.id, 1)):
        raise RelayError(f"A run is waiting already. {_NEEDS_SERVER}")
    terminal.out(await routines.run_now(found.id))
    terminal.note(f"{_NEEDS_SERVER} `relay routine runs {found.id}` shows how it went.")


@app.command()
@with_installation()
async def runs(
    installation: "Installation",
    which: Which,
    limit: Annotated[int, Option("--limit", min=1, max=1000, help="How many.")] = 20,
) -> None:
    """List the latest runs. `relay chat --resume ID` opens one."""
    from relay.cli.routines.listing import run_line

    found = await _find(installation, which)
    for one in (latest := await installation.routines(OWNER).history(found.id, limit)):
        terminal.out(run_line(one))
    if not latest or latest[0].state == "new":
        terminal.note(_NEEDS_SERVER if latest else f"No runs yet. {_NEEDS_SERVER}")


@app.command("new-address")
@with_installation(*_ADDRESS)
async def new_address(installation: "Installation", which: Which) -> None:
    """Give a webhook a new address, and print it."""
    from relay.cli.routines.listing import address

    found = await _find(installation, which)
    changed = await installation.routines(OWNER).replace_address(found.id)
    terminal.out(address(changed.token or "", installation.config))
    terminal.note("The old address no longer works.")


@app.command()
@with_installation()
async def remove(installation: "Installation", which: Which) -> None:
    """Delete a routine. The conversations of its runs stay."""
    found = await _find(installation, which)
    await installation.routines(OWNER).delete(found.id)
    terminal.note(f"Removed {found.routine.name}.")


async def _find(installation: "Installation", which: str) -> "RoutineStatus":
    routines = await installation.routines(OWNER).all()
    found = [one for one in routines if one.id == which]
    found = found or [one for one in routines if one.routine.name == which]
    if not found:
        raise RelayError(f"There is no routine `{clipped(which)}`; see `relay routine list`.")
    if len(found) > 1:
        ids = ", ".join(one.id for one in found)
        raise RelayError(f"{len(found)} routines have that name. Give an id: {ids}.")
    return found[0]


def _show(status: "RoutineStatus", installation: "Installation") -> None:
    from relay.cli.routines.listing import details

    terminal.out(details(status, installation.config))


def _fields(texts: dict[str, str | None], **lists: list[str] | None) -> dict[str, Any]:
    """Those that were given."""
    given: dict[str, Any] = {name: text or None for name, text in texts.items() if text is not None}
    return given | {name: list(filter(None, items)) for name, items in lists.items() if items}


def _trigger(schedule: str | None, webhook: bool, reminders: bool) -> dict[str, Any]:
    """To name one trigger is to drop the others."""
    if schedule is None and not webhook and not reminders:
        return {}
    return {"schedule": schedule, "webhook": webhook, "reminders": reminders}


def _valid(fields: dict[str, Any]) -> dict[str, Any]:
    from relay.service.routines.definition import Routine

    try:
        Routine(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise RelayError(f"`{first['loc'][0]}`: {first['msg']}.") from None
    return fields


async def _secret() -> str:
    """Never an argument, which other users of the machine could see."""
    editor = terminal.line_editor()
    if editor:
        editor.is_password = True
    with suppress(EOFError):
        if secret := (await terminal.read_line(editor, "Signing secret: ")).strip():
            return secret
    raise RelayError("--signed needs the signing secret on standard input.")
