"""Where an imported API is."""

import re
from urllib.parse import urljoin, urlsplit

from relay.address import AddressError, origin_of
from relay.errors import RelayError
from relay.importers.openapi import swagger, wording
from relay.importers.openapi.document import Document, Json, Operation, mapping, sequence
from relay.manifest.model import PLACEHOLDER, SECRET_NAMES
from relay.names import fold
from relay.text import clipped
from relay.wording import worded


def joined(base: str, url: str) -> str:
    try:
        return urljoin(base, url)
    except ValueError:
        shown = f"`{clipped(url)}` from `{clipped(base)}`"
        raise RelayError(f"The document's address {shown} is malformed; correct it.") from None


class Servers:
    """`origin` is the address that the document came from; `chosen` is the user's `--api-url`."""

    def __init__(self, document: Document, origin: str | None, chosen: str | None) -> None:
        self.settings: dict[str, Json] = {}
        self._names: dict[str, str] = {}
        self._chosen = chosen
        root = document.root
        declared = swagger.servers(root) if document.is_swagger else sequence(root.get("servers"))
        self._declared = mapping(declared[0]) if declared else {"url": "/"}
        url = str(self._declared.get("url") or "/")
        if chosen:
            try:
                origin_of(PLACEHOLDER.sub("1", chosen))
            except AddressError as error:
                raise RelayError(f"The API's address {error}.") from None
            # A relative server says where the API lies on whatever host it is installed.
            completes = not urlsplit(chosen).path.strip("/") and url[:1] == "/" and url[:2] != "//"
            self.main = self._address(self._declared, chosen) if completes else chosen.rstrip("/")
        else:
            self.main = self._address(self._declared, origin)

    def of(self, operation: Operation) -> str | None:
        """The operation's own address, if it has another."""
        own = sequence(operation.own.get("servers") or operation.shared.get("servers"))
        server = mapping(own[0]) if own else {}
        if not server.get("url") or (self._chosen and not str(server["url"]).startswith("/")):
            return None
        url = self._address(server, self.main)
        return None if url == self.main else url

    def _address(self, server: Json, base: str | None) -> str:
        variables = mapping(server.get("variables"))
        url = PLACEHOLDER.sub(
            lambda match: self._setting(match[1], mapping(variables.get(match[1]))),
            str(server.get("url") or "/").strip(),
        )
        if re.match(r"([\w-]+\.)+[a-z]{2,}(:\d+)?(/|$)", url):
            url = f"//{url}"
        if url.startswith("//") and not base:
            url = f"https:{url}"
        if "://" not in url and not url.startswith("{"):
            if not base:
                example = f"https://HOST/{url.lstrip('./')}".rstrip("/")
                how = worded(terminal="add --api-url", page="fill in an API address such as")
                raise RelayError(f"The document does not name its host; {how} {example}")
            url = joined(base, url)
        return url.rstrip("/")

    def _setting(self, own: str, variable: Json) -> str:
        if own not in self._names:
            name = wording.ascii_name(own)
            name = f"server-{name}" if name.lower() in SECRET_NAMES else name
            self._names[own] = wording.numbered(name, set(map(fold, self.settings)))
        name = self._names[own]
        setting = {"name": name, "description": wording.summary(variable.get("description"))}
        if variable.get("default") is not None:
            setting["default"] = str(variable["default"])
        self.settings.setdefault(name, setting)
        return f"{{{name}}}"
