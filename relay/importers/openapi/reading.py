"""From a file's bytes to its value, whether it is JSON or YAML."""

import re
from typing import Any

from relay.errors import ManifestError, RelayError
from relay.importers.openapi.yaml_reader import load_yaml
from relay.limits import Limits
from relay.manifest.source import decode, load

_ESCAPES = re.compile(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")
# No description in YAML begins with a comment of JavaScript's kind.
_JSON_START = re.compile(r"\s*(\{|//|/\*)")
_JSON_AFTER_COMMENTS = re.compile(r"(?:\s|#[^\r\n]*+)*+\{")


def read_value(data: bytes, source: str, limits: Limits) -> Any:
    text = decode(data, source)
    if text.lstrip().startswith("<"):
        raise RelayError(f"{source} is a web page. Give the address of the raw JSON or YAML.")
    if not _JSON_START.match(text):
        try:
            return load_yaml(text, source, limits)
        except ManifestError:
            # What was meant as JSON gets JSON's message.
            if not source.lower().endswith(".json") and not _JSON_AFTER_COMMENTS.match(text):
                raise
    # Half a surrogate pair, as a clipped emoji leaves, could never be written out again.
    text = _ESCAPES.sub(lambda match: "?" if match[1] else match[0], text)
    return load(text, source, limits.depth)[0]
