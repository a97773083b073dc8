"""Opens a repository by its name, folder or address, with the key that belongs to it."""

import os
import re
from pathlib import Path

from relay.address import AddressError, AllowedHosts, origin_of
from relay.errors import RelayError
from relay.registry import hosted
from relay.registry.folder import FolderRepository
from relay.registry.index import Repository
from relay.registry.remote import RemoteRepository
from relay.service.workspace import Workspace

_VARIABLE = "RELAY_REPO_KEY"


def configured(workspace: Workspace) -> dict[str, Repository]:
    names = [hosted.ADDRESS, *workspace.config.repositories]
    return {name: opened(workspace, name) for name in names}


def opened(
    workspace: Workspace, place: str, *, typed: bool = False, trusted: bool = True
) -> Repository:
    """The unnamed key goes only to an address that was just `typed`, never to a remembered one."""
    config = workspace.config
    if place == hosted.ADDRESS:
        return workspace.installation.repository
    address = config.repositories.get(place, place).strip()
    if not re.match(r"\w\w+:", address) or address.startswith("file://"):
        root = Path(os.path.expanduser(address.removeprefix("file://"))).absolute()
        return FolderRepository(root, config.limits, config.retention.snapshots)
    address = address.removesuffix("/index.json").rstrip("/")
    try:
        origin_of(address)
    except AddressError as error:
        raise RelayError(f"A repository's address {error}.") from None
    name = next((n for n, url in config.repositories.items() if url.rstrip("/") == address), None)
    variable = f"{_VARIABLE}_{re.sub(r'[^A-Za-z0-9]', '_', name).upper()}" if name else _VARIABLE
    usable = [variable] * bool(name) + [_VARIABLE] * typed
    key = next(filter(None, (os.environ.get(one, "").strip() for one in usable)), None)
    return RemoteRepository(
        address,
        key,
        variable if usable else f"{_VARIABLE}, and name the repository with --from",
        trusted or bool(name),
        AllowedHosts.parse(config.allow_hosts),
        config.limits,
        workspace.installation.transport,
    )
