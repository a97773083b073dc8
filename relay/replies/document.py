"""A reply in XML, CSV or iCalendar, and whether it is meant as data or as a file."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from relay.calls.times import local_now
from relay.documents.fields import UnreadableError
from relay.documents.formats import Format, document_text, format_of, read_document, stated_format
from relay.documents.tree import Path
from relay.manifest.model import Command
from relay.net.masking import Mask
from relay.net.reply import Reply
from relay.replies.content import NotJson
from relay.replies.list_paths import lists_of


@dataclass(frozen=True)
class DocumentReply:
    reply: Reply
    text: str
    kind: Format
    command: Command
    mask: Mask
    now: datetime | None
    lists: frozenset[Path]
    """Beside those that the command itself uses as lists."""

    @classmethod
    def of(
        cls,
        reply: Reply,
        command: Command,
        mask: Mask,
        now: datetime | None,
        lists: frozenset[Path],
    ) -> Self | None:
        text, media_type = reply.text, reply.media_type
        if text is not None and text.startswith(("{", "[{")):
            return None
        if command.response.format and reply.ok:
            media_type = "text/csv"
        # An error is not the file that its address names.
        name = reply.file_name(mask) if reply.ok else ""
        if text is None and stated_format(media_type, name):
            text = document_text(reply.body, media_type)
        kind = format_of(text, media_type, name) if text else None
        return cls(reply, text, kind, command, mask, now, lists) if text and kind else None

    def value(self) -> Any:
        try:
            return self._read()
        except UnreadableError:
            return NotJson

    def fault(self) -> str | None:
        """Why it has no value, as the rest of a sentence about it."""
        try:
            self._read()
        except UnreadableError as error:
            return str(error)
        return None

    @property
    def is_file(self) -> bool:
        """Whether its exact text matters, unless the manifest shapes it."""
        reply, rules = self.reply, self.command.response
        if rules.keep or rules.format:
            return rules.keep
        # As in `/files/{path}`, where the call itself names `pom.xml`.
        is_named = self.command.endpoint.partition("?")[0].endswith("}")
        return (
            not stated_format(reply.media_type)
            or reply.media_type.startswith("image/")
            or "content-disposition" in reply.headers
            or (is_named and "." in reply.file_name(self.mask))
        )

    def is_table(self, value: Any) -> bool:
        """Whether it reads better as data although the manifest does not shape it."""
        is_empty = value == [] and self.command.response.empty
        return not self.is_file and bool(is_empty or _has_records(value))

    def _read(self) -> Any:
        zone = (self.now or local_now()).tzinfo
        text, needs_names = self.mask(self.text, in_base64=False), bool(self.command.response.hide)
        lists = lists_of(self.command) | self.lists
        value = read_document(text, self.kind, lists, zone, needs_names=needs_names)
        if value == [] and not self.reply.ok:
            raise UnreadableError("is a line of text")
        return value


def _has_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_records, value.values()))
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)
