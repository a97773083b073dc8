"""One call, from its `!` to the line on which its last value ends."""

import re

from relay.calls.call import Call
from relay.calls.parser.arguments import ArgumentReader
from relay.calls.parser.command_name import Miss, target
from relay.calls.parser.cursor import Cursor, MalformedError
from relay.manifest.catalog import Catalog, CatalogEntry

LEAD = re.compile(r"[\s\ufeff]*+(?:(?:[-*+•]|\d{1,3}[.)])[ \t]++)?(`{0,3}+)(?=!)")
_IN_BACKTICKS = re.compile(r'((?:"[^"]*+"|[^`])*+)`++[\s.]*+')


class OpenCall:
    """A call that is being read."""

    def __init__(self, cursor: Cursor, found: CatalogEntry | Miss, depth: int) -> None:
        self.lost_end = False
        """Whether the lines after it might still belong to one of its values."""
        self._found = found
        self._lines = [cursor.line]
        entry = found if isinstance(found, CatalogEntry) else None
        self._reader = ArgumentReader(cursor, entry, depth)
        self._reading = self._reader.read()

    @classmethod
    def at(cls, line: str, catalog: Catalog, depth: int) -> "OpenCall | None":
        """None if the line is prose."""
        if not (lead := LEAD.match(line)):
            return None
        line = line[lead.end() :]
        if lead[1] and (wrapped := _IN_BACKTICKS.match(line)):
            if wrapped.end() < len(line):
                return None  # A sentence that begins by naming a call.
            line = wrapped[1] + "\n"
        cursor = Cursor(line)
        found = target(cursor, catalog)
        return cls(cursor, found, depth) if found else None

    def read(self, line: str | None = None) -> Call | None:
        """The call, or None if it needs a further line. Without a line: start, or end the text."""
        self._lines.append(line or "")
        try:
            self._reading.send(line)
        except StopIteration:
            return self._call(self._reader.problem)
        except MalformedError as error:
            self.lost_end = True
            return self._call(str(error))
        return None

    def refused(self, problem: str) -> Call:
        """Give the call up. Only its names are kept, as the rest may be huge or half written."""
        self.lost_end = True
        names = Call(*self._names())
        return Call(names.plugin, names.command, {}, problem, f"{names} …")

    def _call(self, problem: str | None) -> Call:
        text = "".join(self._lines).strip()
        if isinstance(self._found, Miss):
            return Call(*self._names(), {}, self._found.problem, text)
        return Call(*self._names(), self._reader.values, problem, text)

    def _names(self) -> tuple[str, str]:
        found = self._found
        return found.plugin, found.name if isinstance(found, CatalogEntry) else found.command
