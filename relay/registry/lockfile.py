"""The file that pins a set of installed plugins."""

from collections.abc import Mapping

from pydantic import BaseModel, ValidationError

from relay.errors import RelayError
from relay.manifest.source import decode, load
from relay.store.plugins import Pin

_FORMAT = 1


class _Lock(BaseModel, extra="forbid"):
    format: int
    plugins: dict[str, Pin]
    bundled: list[str] = []


def write_lock(plugins: Mapping[str, Pin], bundled: list[str]) -> str:
    return _Lock(format=_FORMAT, plugins=dict(plugins), bundled=bundled).model_dump_json(indent=2)


def read_lock(data: bytes, source: str) -> tuple[dict[str, Pin], list[str]]:
    document, repeats = load(decode(data, source), source, depth=10)
    for _, message in repeats:
        raise RelayError(f"{source}: {message}")
    try:
        lock = _Lock.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise RelayError(f"{source}: `{where}`: {first['msg']}. `relay lock` writes one.") from None
    if lock.format != _FORMAT:
        raise RelayError(f"{source} was written by a newer Relay; upgrade this one.")
    return lock.plugins, lock.bundled
