"""The commands for whoever runs a server for others."""

import json
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from typer import Argument, Option

from relay.calls.call import OWNER
from relay.cli import options, terminal
from relay.errors import RelayError
from relay.names import fold, suggestion

if TYPE_CHECKING:
    from relay.service.installation import Installation

T = TypeVar("T")
app = typer.Typer()
user = typer.Typer(help="Accounts and their keys.", no_args_is_help=True)
app.add_typer(user, name="user")

Name = Annotated[str, Argument(help="The account's name.")]


def _run(
    file: Path | None, database: str | None, work: "Callable[[Installation], Awaitable[T]]"
) -> T:
    return options.run(lambda workspace: work(workspace.installation), file, database)


@user.command()
def add(name: Name, database: options.DatabaseUrl = None, file: options.ConfigFile = None) -> None:
    """Make an account, and print its key."""
    _run(file, database, lambda i: i.accounts.add(name))
    key(name, "", database, file)


@user.command("list")
def list_(database: options.DatabaseUrl = None, file: options.ConfigFile = None) -> None:
    """List the accounts, each with its keys."""
    keys = _run(file, database, lambda i: i.accounts.keys())
    from relay.store.accounts import Account

    owner = [Account(OWNER)] * any(one.user == OWNER for one in keys)
    for account in (*owner, *_run(file, database, lambda i: i.accounts.all())):
        facts = (
            account.identity and "signs in by OIDC",
            account.plugins is not None and f"plugins: {', '.join(account.plugins) or 'none'}",
            account.groups and f"publishes in: {', '.join(account.groups)}",
            {True: "may add plugins", False: "may not add plugins", None: ""}[account.own_plugins],
        )
        terminal.out(
            "  ".join([account.name, *(fact for fact in facts if isinstance(fact, str) and fact)])
        )
        for one in (one for one in keys if one.user == account.name):
            made = datetime.fromtimestamp(one.made)
            terminal.out(f"  key {one.id}  {made:%Y-%m-%d}  {one.label}".rstrip())


@user.command()
def remove(
    name: Name, database: options.DatabaseUrl = None, file: options.ConfigFile = None
) -> None:
    """Delete an account, with its conversations, secrets and everything else."""
    _run(file, database, lambda i: i.accounts.remove(name))
    terminal.note(f"Removed {name}.")


@user.command()
def key(
    name: Name,
    label: Annotated[str, Option("--label", help="What it is for.")] = "",
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Make another key for an account, and print it."""

    async def issue(installation: "Installation") -> None:
        terminal.out((await installation.accounts.issue(name, label))[1])
        where = installation.database.name
        terminal.note(f"That is a key for {name}, in {where}. It cannot be shown again.")

    _run(file, database, issue)


@user.command()
def revoke(
    key: Annotated[str, Argument(help="Its id from `relay user list`, or the key itself.")],
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """End a key, and the sessions that it opened."""
    id = key.removeprefix("relay_").partition("_")[0]
    _run(file, database, lambda i: i.accounts.revoke(id))
    terminal.note(f"Revoked {id}.")


@user.command("set")
def set_(
    name: Name,
    plugins: Annotated[
        str | None, Option("--plugins", help="The server's plugins that they have: a,b,c.")
    ] = None,
    own_plugins: Annotated[
        bool | None, Option("--own-plugins/--no-own-plugins", help="Whether they may add others.")
    ] = None,
    groups: Annotated[
        str | None, Option("--groups", help="The groups that they may publish in: com.a,org.b.")
    ] = None,
    reset: Annotated[bool, Option("--reset", help="Go back to `[users]` in relay.toml.")] = False,
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Give one account other rights than the rest."""
    wanted = {"plugins": _split(plugins), "own_plugins": own_plugins, "groups": _split(groups)}
    if not (values := {k: v for k, v in wanted.items() if reset or v is not None}):
        raise typer.BadParameter(
            "Give --plugins, --own-plugins, --no-own-plugins, --groups or --reset."
        )
    _run(file, database, lambda i: i.accounts.update(name, **values))
    # Only a warning: the server may be given more with -p.
    known = list(_run(file, database, lambda i: i.shelf_of(OWNER).stock()).plugins)
    for plugin in (one for one in _split(plugins) or () if fold(one) not in known):
        terminal.note(
            f"Saved, but only -p could give `{plugin}`; {suggestion(plugin, known)}",
            "yellow",
        )


def _split(names: str | None) -> list[str] | None:
    return None if names is None else names.replace(",", " ").split()


@app.command()
def approvals(
    name: Annotated[str | None, Option("--user", help="Only this user's.")] = None,
    limit: Annotated[int, Option("--limit", min=1, max=10**9)] = 100,
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Print who approved which request, newest first, as JSON Lines."""
    for one in _run(file, database, lambda i: i.approvals.newest(name, limit)):
        time = datetime.fromtimestamp(one.time, UTC).isoformat(timespec="seconds")
        terminal.out(json.dumps({**vars(one), "time": time}))


@app.command()
def rotate_key(database: options.DatabaseUrl = None, file: options.ConfigFile = None) -> None:
    """Encrypt every stored secret under a new key."""

    async def rotate(installation: "Installation") -> None:
        store = installation.database
        if not store.exists:
            raise RelayError(f"There is no {store.name}; name the database with --database.")
        done, lost = await installation.vault.rotate(store)
        terminal.note(f"Encrypted {done} secret(s) in {store.name} under the first key.")
        if lost:
            raise RelayError(f"No key opens {lost} more; list their old key after the new one.")

    _run(file, database, rotate)
