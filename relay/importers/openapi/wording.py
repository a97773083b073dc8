"""Short names and one-line descriptions."""

import hashlib
import html
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from itertools import count
from typing import Any

from relay.importers.openapi.document import Operation
from relay.names import fold

_LONGEST_NAME = 48
_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[A-Z][0-9]*|[0-9]+")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_MARKUP = re.compile(r"</?(?:a|b|br|code|div|em|i|li|p|span|strong|ul)\b[^<>]*>|\*\*|^#+ ")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)\.\s+(?=[A-Z])")
_TITLE_NOISE = {
    "api",
    "apis",
    "rest",
    "http",
    "web",
    "the",
    "openapi",
    "specification",
    "spec",
    "www",
}


def words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return [word.lower() for word in _WORD.findall(plain)]


def plugin_name(title: str, url: str) -> str:
    """From the title, or else from the host."""
    plain = words(re.sub(r"['’]s\b|\(.*", "", title.lower()))
    host = words(" ".join(url.partition("//")[2].partition("/")[0].split(".")[:-1]))
    for parts in (plain, host):
        if kept := [w for w in parts if w not in _TITLE_NOISE and not re.match(r"v?\d", w)]:
            return "-".join(kept[:2])[:100]
    return "api"


def ascii_name(text: str) -> str:
    """For a setting or a shared schema, which no call has to spell."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text)[:100].strip("_.-") or "value"


def argument_names(fields: Sequence[tuple[str, str]]) -> list[str]:
    """A distinct name for each of the API's own, which comes with its place.

    `$filter` becomes `filter`, but never at the cost of a field that is really called that.
    """
    names: dict[int, str] = {}
    # A call cannot tell `ID` from `id`, so neither keeps a name that could mean the other.
    alike = Counter((fold(own), place) for own, place in set(fields))
    taken = {name for (name, _), spellings in alike.items() if spellings > 1}
    for index in sorted(range(len(fields)), key=lambda i: _tidy(fields[i][0]) != fields[i][0]):
        own, place = fields[index]
        options = [_tidy(own), own] if _is_argument_name(own) else [_tidy(own)]
        name = next((n for n in options if fold(n) not in taken), None)
        names[index] = name or numbered(f"{place}-{_tidy(own)}"[:120], taken)
        taken.add(fold(names[index]))
    return [names[index] for index in range(len(fields))]


def numbered(name: str, taken: Container[str]) -> str:
    """The name, with a number if its folded form is taken."""
    options = (f"{name}{number}" if number > 1 else name for number in count(1))
    return next(option for option in options if fold(option) not in taken)


def command_names(operations: Sequence[Operation]) -> list[str]:
    """Each is the first of its candidates that no other has, so order never matters."""
    candidates = [_candidates(operation) for operation in operations]
    counts = Counter(fold(name) for names in candidates for name in set(names))
    return [next((n for n in names if counts[fold(n)] == 1), names[-1]) for names in candidates]


def summary(text: Any, longest: int = 140) -> str:
    """The first sentence, without markup."""
    paragraph = text.strip()[:2000].split("\n\n")[0] if isinstance(text, str) else ""
    line = " ".join(html.unescape(_MARKUP.sub(" ", _LINK.sub(r"\1", paragraph))).split())
    line = _SENTENCE_END.split(line, 1)[0].rstrip(".:")
    return line if len(line) <= longest else line[:longest].rsplit(" ", 1)[0] + "…"


def _is_name_character(character: str) -> bool:
    return character in "_.-" or unicodedata.category(character)[0] in "LMN"


def _is_argument_name(text: str) -> bool:
    rest = text[1:] if text.startswith(("$", "@")) else text
    return 0 < len(rest) <= 128 and all(map(_is_name_character, rest))


def _tidy(name: str) -> str:
    spaced = "".join(one if _is_name_character(one) else " " for one in name)
    return "_".join(spaced.split())[:128].strip("_.-") or "value"


def _candidates(operation: Operation) -> list[str]:
    method = operation.method.lower()
    by_path = [method, *words(re.sub(r"\{([^{}]*)\}", r" by \1 ", operation.path))]
    # FastAPI appends the path and method to a function's name.
    suffix = re.sub(r"\W", "_", operation.path) + f"_{method}"
    given = words(str(operation.own.get("operationId") or "").removesuffix(suffix))
    brief = [method, *words(re.sub(r"\{[^{}]*\}(?=/)|/api\b|/v\d+\b", "", operation.path))]
    first = given or brief
    digest = hashlib.sha256(str(operation).encode()).hexdigest()[:6]
    options = [first, [*first, method], by_path] if given else [brief, by_path]
    names = [_shortened(options[0]), *("-".join(option)[:128].rstrip("-") for option in options)]
    return [*names, f"{names[0]}-{digest}"]


def _shortened(parts: list[str]) -> str:
    """Drops words from the middle: the start says what is done, and the end to what."""
    kept = parts if len(parts) <= 20 else [*parts[:10], *parts[-10:]]
    while len("-".join(kept)) > _LONGEST_NAME and len(kept) > 4:
        kept = [*kept[: len(kept) // 2], *kept[len(kept) // 2 + 1 :]]
    return "-".join(kept)[:100].rstrip("-")
