"""Tells the kinds of recording apart, from each other and from other documents."""

import json
import re

from relay.errors import RelayError
from relay.importers.openapi.document import Json, is_description, mapping
from relay.importers.recorded.curl import COMMAND
from relay.importers.recorded.har import read_har
from relay.importers.recorded.postman import read_postman
from relay.importers.recorded.request import RequestLog

_OTHER_START = re.compile(r"\s*+(?:[{<]|//|/\*)")
_SEARCHED = 100_000


def is_curl(text: str) -> bool:
    """An OpenAPI document may quote a command, and a command may send such a document."""
    start = re.sub(r"\r\n?", "\n", text[:_SEARCHED])
    if _OTHER_START.match(start) or not (found := COMMAND.search(start)):
        return False
    is_indented = found[0][:1].isspace()
    return not is_description(text if is_indented and found.start() else start[: found.end()])


def is_command(argument: str) -> bool:
    """Unlike a file's name such as `curl examples.txt`, a command has an address or an option."""
    return is_curl(argument) and bool(re.search(r"/|\s-|[$:]", argument.partition("curl")[2]))


def is_recording(text: str) -> bool:
    try:
        root = mapping(json.loads(text))
    except (ValueError, RecursionError):
        return is_curl(text)
    return bool(_log(root) or _collection(root))


def recording_in(root: Json) -> RequestLog | None:
    """Of a HAR file or a Postman collection."""
    if log := _log(root):
        return read_har(log)
    if not (collection := _collection(root)):
        return None
    if "item" not in collection:
        raise RelayError("This Postman file is not a collection in format 2.0 or 2.1; export one.")
    return read_postman(collection)


def _log(root: Json) -> Json:
    log = mapping(root.get("log"))
    return log if "entries" in log else {}


def _collection(root: Json) -> Json:
    # Postman's own API wraps it. Format 1 has `requests`, and an environment has `values`.
    own = mapping(root.get("collection")) or root
    is_postman = any(isinstance(own.get(key), list) for key in ("item", "requests", "values"))
    return own if is_postman and not own.keys() & {"openapi", "swagger", "commands"} else {}
