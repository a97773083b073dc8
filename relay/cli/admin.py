"""The commands for whoever runs a server for others."""

import json
from contextlib import closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.cli import terminal
from relay.cli.options import with_installation
from relay.errors import RelayError
from relay.names import OWNER, fold, suggestion

if TYPE_CHECKING:
    from relay.service.installation import Installation

app = typer.Typer()
user = typer.Typer(help="Accounts and their keys.", no_args_is_help=True)
app.add_typer(user, name="user")

Name = Annotated[str, Argument(help="The account's name.")]


@user.command()
@with_installation()
async def add(installation: "Installation", name: Name) -> None:
    """Make an account, and print its key."""
    await installation.accounts.add(name)
    await _issue(installation, name, "")


@user.command("list")
@with_installation()
async def list_(installation: "Installation") -> None:
    """List the accounts, each with its keys."""
    keys = await installation.accounts.keys()
    from relay.store.users.accounts import Account

    owner = [Account(OWNER)] if any(one.user == OWNER for one in keys) else []
    for account in (*owner, *await installation.accounts.all()):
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
@with_installation()
async def remove(installation: "Installation", name: Name) -> None:
    """Delete an account, with its conversations, secrets and everything else."""
    await installation.accounts.remove(name)
    terminal.note(f"Removed {name}.")


@user.command()
@with_installation()
async def key(
    installation: "Installation",
    name: Name,
    label: Annotated[str, Option("--label", help="What it is for.")] = "",
) -> None:
    """Make another key for an account, and print it."""
    await _issue(installation, name, label)


async def _issue(installation: "Installation", name: str, label: str) -> None:
    terminal.out((await installation.accounts.issue(name, label))[1])
    where = installation.database.name
    terminal.note(f"That is a key for {name}, in {where}. It cannot be shown again.")


@user.command()
@with_installation()
async def revoke(
    installation: "Installation",
    key: Annotated[str, Argument(help="Its id from `relay user list`, or the key itself.")],
) -> None:
    """End a key, and the sessions that it opened."""
    id = key.removeprefix("relay_").partition("_")[0]
    await installation.accounts.revoke(id)
    terminal.note(f"Revoked {id}.")


@user.command("set")
@with_installation()
async def set_(
    installation: "Installation",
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
) -> None:
    """Give one account other rights than the rest."""
    wanted = {"plugins": _split(plugins), "own_plugins": own_plugins, "groups": _split(groups)}
    if not (values := {k: v for k, v in wanted.items() if reset or v is not None}):
        raise typer.BadParameter(
            "Give --plugins, --own-plugins, --no-own-plugins, --groups or --reset."
        )
    await installation.accounts.update(name, **values)
    # Only a warning: the server may be given more with -p.
    known = list((await installation.owner.plugins.current()).by_name)
    for plugin in (one for one in _split(plugins) or () if fold(one) not in known):
        terminal.note(
            f"Saved, but only -p could give `{plugin}`; {suggestion(plugin, known)}",
            "yellow",
        )


def _split(names: str | None) -> list[str] | None:
    return None if names is None else names.replace(",", " ").split()


@app.command()
@with_installation()
async def approvals(
    installation: "Installation",
    name: Annotated[str | None, Option("--user", help="Only this user's.")] = None,
    limit: Annotated[int, Option("--limit", min=1, max=10**9)] = 100,
) -> None:
    """Print who approved which request, newest first, as JSON Lines."""
    for one in await installation.approvals.newest(name, limit):
        time = datetime.fromtimestamp(one.time, UTC).isoformat(timespec="seconds")
        terminal.out(json.dumps({**vars(one), "time": time}))


@app.command()
@with_installation()
async def rotate_key(installation: "Installation") -> None:
    """Encrypt every stored secret under a new key."""
    store = installation.database
    if not store.exists:
        raise RelayError(f"There is no {store.name}; name the database with --database.")
    done, lost = await installation.vault.rotate(store)
    terminal.note(f"Encrypted {done} secret(s) in {store.name} under the first key.")
    if lost:
        raise RelayError(f"No key opens {lost} more; list their old key after the new one.")


@app.command()
@with_installation()
async def move_database(
    installation: "Installation",
    url: Annotated[str, Argument(help="An empty database: postgresql://USER@HOST/NAME.")],
) -> None:
    """Copy everything from SQLite to PostgreSQL."""
    from relay.service.moving import move
    from relay.store.db.database import Database

    source = installation.database
    with closing(Database(url)) as target:
        count = await move(source, target, installation.vault.home)
    terminal.note(
        f"Copied {count:,} rows to {target.name}; {source.name} is as it was.\n"
        "Now set `database` in relay.toml to the new address. Keep the same encryption key."
    )
