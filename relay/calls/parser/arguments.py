"""Reads what follows a command's name."""

import re
from typing import Any, Literal

from relay.calls.coercion import coerce, is_given
from relay.calls.parser.bare_values import bare
from relay.calls.parser.cursor import Cursor, MalformedError, Reading
from relay.calls.parser.labels import LABEL, NAME, labels_for
from relay.calls.parser.literals import BRACKETS, NULLS, QUOTES, Bare, container, quoted
from relay.manifest.catalog import CatalogEntry
from relay.manifest.schemas import ANYTHING, Shape
from relay.names import fold
from relay.text import clipped

Form = Literal["equals", "colon", "flag", "position"]

_OBJECT = re.compile(rf"""\{{\s*+(?:["'“‘}}]|$|{NAME}\s*+:)""")
_FUNCTION = re.compile(rf"""(?<=\S)\(|\((?=\s*+(?:["'“‘{{)]|$|{NAME}\s*+[=:]))""")
_USAGE_BRACKET = re.compile(rf"\[(?=(?:--)?{NAME}[ \t]*+=|--\w)")
# The form that the prompt teaches, with a value that needs no second look.
_TAUGHT = re.compile(
    rf"""(?P<name>{NAME})=
         (?: "(?P<text>[^"\\\n\ud800-\udfff]++)"(?=\s)
           | (?P<number>\d++)(?=\n\Z|[ ]\w++=["\d]) )\s*+""",
    re.VERBOSE,
)
# How a result prints a value that it has shown before.
_REFERENCE = re.compile(r"\(same as .+\)")
_SEPARATORS = re.compile(r"[\s,;]*")
_SPACES = re.compile(r"[ \t]*")
_GAP = re.compile(r"[\s,]+")
_CONTINUATION = re.compile(r"\\\r?\n")
_AFTER_VALUE = re.compile(r"[\s,;)\]]|[.`]*+\s*+$")
_END = re.compile(r"[\s.;`]*+$")


def starts_named(cursor: Cursor) -> bool:
    """Whether named arguments come next, in any of their forms."""
    return any(map(cursor.peek, (LABEL, _OBJECT, _FUNCTION, _USAGE_BRACKET)))


class ArgumentReader:
    """Fills `values`. It reads on past a `problem`, to find where the call ends."""

    def __init__(self, cursor: Cursor, entry: CatalogEntry | None, depth: int) -> None:
        parameters = entry.parameters if entry else {}
        self.values: dict[str, Any] = {}
        self.problem: str | None = None
        self._cursor = cursor
        self._parameters = entry.spellings if entry else {}
        self._label = labels_for(self._parameters)
        self._depth = depth
        self._unfilled = iter(parameters.values())
        self._first = next(iter(parameters.values()), None)
        self._named = False
        self._closers: list[str] = []
        self._subject = "The call"

    def read(self) -> Reading[None]:
        try:
            yield from self._items()
        except MalformedError as error:
            raise MalformedError(f"{self._subject} {error}.") from None

    def _items(self) -> Reading[None]:
        cursor, closers = self._cursor, self._closers
        cursor.take(_SPACES)
        while (pair := cursor.peek(_TAUGHT)) and "array" not in self._shape(pair["name"]).types:
            cursor.at, self._named = pair.end(), True
            self._keep(pair["name"], pair["text"] or Bare(pair["number"]))
        if self._named and not cursor.char:
            return
        # After a space, `(` may also begin the first value: `(a + b) * 2`.
        plain = self._first is not None and self._first.shape.types & {"string", "array"}
        if not self._named and (cursor.take(_FUNCTION) or (not plain and cursor.skip("("))):
            closers.append(")")
        while cursor.take(_SEPARATORS):
            self._subject = "The call"
            if cursor.take(_CONTINUATION):
                yield from cursor.next_line("the line after its backslash")
            elif cursor.peek(_END) and (not cursor.char or self.values or not self._parameters):
                if ")" not in closers:
                    return
                yield from cursor.next_line("its closing )")
            elif closers and cursor.skip(closers[-1]):
                if closers.pop() == ")" and not cursor.take(_END):
                    raise MalformedError("has text after its closing )")
            elif cursor.take(_USAGE_BRACKET):
                closers.append("]")
            elif not self.values and cursor.peek(_OBJECT) and not self._first_takes_text():
                yield from self._object()
            elif (label := cursor.peek(self._label)) and self._is_label(label):
                yield from self._labelled(label)
            else:
                yield from self._positional()

    def _first_takes_text(self) -> bool:
        """Whether `{job: …}` is the first argument's text, as no argument has that name."""
        first = self._first
        key = self._label.match(self._cursor.line, self._cursor.at + 1)
        if first is None or key is None or key["quote"] or "string" not in first.shape.types:
            return False
        return not self._knows(key)

    def _object(self) -> Reading[None]:
        members = yield from container(self._cursor, self._depth)
        assert isinstance(members, dict)
        first = self._first
        named = any(fold(name) in self._parameters for name in members)
        if members and not named and first and "object" in first.shape.types:
            members = {first.name: members}
        self._named = True
        for name, value in members.items():
            self._keep(name, value)

    def _labelled(self, label: re.Match[str]) -> Reading[None]:
        name, form = label["flag"] or label["name"], _form(label)
        self._cursor.at, self._named = label.end(), True
        self._subject = f"`{name}`"
        shape = self._shape(name)
        gap = self._cursor.peek(_GAP)
        if self._at_end() or (gap and self._next_begins(gap, form, wordy=True, known_only=True)):
            if form != "flag" or "boolean" not in shape.types:
                self._note(f"`{name}` has no value.")
            self._keep(name, Bare("true"))
        else:
            self._cursor.take(_SPACES)
            self._keep(name, (yield from self._value(shape, form)))

    def _positional(self) -> Reading[None]:
        parameter = None if self._named else next(self._unfilled, None)
        self._subject = f"`{parameter.name}`" if parameter else "The call"
        start = self._cursor.at
        value = yield from self._value(parameter.shape if parameter else ANYTHING, "position")
        if parameter:
            self._keep(parameter.name, value)
        elif self._cursor.at == start and isinstance(value, Bare):
            raise MalformedError(f"has a stray {self._cursor.char}")
        else:
            self._note(f"`{clipped(str(value))}` belongs to no argument; write name=value.")

    def _value(self, shape: Shape, form: Form) -> Reading[Any]:
        cursor, types = self._cursor, shape.types
        structured = not types or types & {"array", "object"}
        if cursor.char in BRACKETS and structured and (cursor.char != "(" or "array" in types):
            return (yield from container(cursor, self._depth))
        if "array" not in types or "string" in types:
            return (yield from self._scalar(shape, form, in_list=False))
        items = [(yield from self._scalar(shape.item, form, in_list=True))]
        while (gap := cursor.peek(_GAP)) and "," in gap[0]:
            if self._next_begins(gap, form, wordy=True):
                break
            cursor.at = gap.end()
            if self._at_end():
                break
            items.append((yield from self._scalar(shape.item, form, in_list=True)))
        return items if len(items) > 1 else items[0]

    def _scalar(self, shape: Shape, form: Form, *, in_list: bool) -> Reading[str | None]:
        cursor = self._cursor
        if cursor.char in QUOTES:
            text = yield from quoted(cursor)
            if not cursor.peek(_AFTER_VALUE):
                raise MalformedError(
                    'has text after its closing quote; write an inner quote as \\"'
                )
            return text
        wordy = (not shape.types or "string" in shape.types) and (
            not shape.choices or any(" " in str(choice) for choice in shape.choices)
        )
        in_function = ")" in self._closers

        def ends(gap: re.Match[str]) -> bool:
            if "," in gap[0] and (in_list or (form == "position" and (in_function or not wordy))):
                return True
            if form == "position" and not wordy and not in_list:
                return True
            return self._next_begins(gap, form, wordy=wordy)

        word = bare(cursor, ends, self._closers[-1] if self._closers else None)
        if _REFERENCE.fullmatch(word):
            self._note(f"`{clipped(word)}` only points to a value; write that value itself.")
        return None if in_function and word in NULLS else word

    def _next_begins(
        self, gap: re.Match[str], form: Form, *, wordy: bool, known_only: bool = False
    ) -> bool:
        """Whether another argument follows this gap.

        Only `name=` always does. `name:` and `--name` are common in text, so they end a value
        that may hold words only if it was itself introduced in that form.
        """
        line, at = gap.string, gap.end()
        if _CONTINUATION.match(line, at) or (at == len(line) and ")" in self._closers):
            return True
        bracket = _USAGE_BRACKET.match(line, at)
        if not (label := self._label.match(line, bracket.end() if bracket else at)):
            return False
        known, following = self._knows(label), _form(label)
        spaced = gap[0] != "," or ")" in self._closers
        if following == "equals":
            plain = not label["space"] and not label["quote"] and self._is_label(label)
            return known or (spaced and plain and not (known_only and form != "equals"))
        if wordy and form not in (following, "position"):
            return False
        if following == "flag":
            return known or form == "flag" or not wordy
        listed = "," in gap[0] and form == "colon" and not known_only
        return known or ((listed or not wordy) and self._is_label(label))

    def _is_label(self, label: re.Match[str]) -> bool:
        """Tells an unknown name from the start of `https://…` or `up == 1`."""
        after = label.string[label.end() : label.end() + 1]
        if label["flag"] or self._knows(label):
            return True
        return after not in ("=", "~") if label["sign"] == "=" else after in (" ", '"')

    def _knows(self, label: re.Match[str]) -> bool:
        return fold(label["flag"] or label["name"]) in self._parameters

    def _at_end(self) -> bool:
        spaces = self._cursor.peek(_SPACES)
        assert spaces
        return self._cursor.line[spaces.end() : spaces.end() + 1] in (
            "",
            *"\r\n",
            *self._closers[-1:],
        )

    def _shape(self, name: str) -> Shape:
        parameter = self._parameters.get(fold(name))
        return parameter.shape if parameter else ANYTHING

    def _keep(self, name: str, written: Any) -> None:
        parameter = self._parameters.get(fold(name))
        name = parameter.name if parameter else name
        if name in self.values:
            self._note(f"`{clipped(name)}` is given twice.")
        is_null = isinstance(written, Bare) and written in NULLS
        if parameter and parameter.keeps_null and is_null:
            self.values[name] = None
        elif is_given(value := coerce(written, self._shape(name)), parameter):
            self.values[name] = value

    def _note(self, problem: str) -> None:
        self.problem = self.problem or problem


def _form(label: re.Match[str]) -> Form:
    if label["flag"]:
        return "flag"
    return "equals" if label["sign"] == "=" else "colon"
