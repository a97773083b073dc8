"""A phrase, from which each reader takes the words that it understands."""

import re

_NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_DIGITS = {
    **{word: f"{number}" for number, word in enumerate(_NUMBERS.split(), 1)},
    **{word: f"{number}th" for number, word in enumerate(_ORDINALS.split(), 1)},
    "thirty": "30",
    "forty": "40",
    "fifty": "50",
    "sixty": "60",
    "ninety": "90",
    "thirtieth": "30th",
}
_UNITS = "|".join(_NUMBERS.split()[:9] + _ORDINALS.split()[:9])
_NUMBER_WORDS = re.compile(
    rf"\b(?:(twenty|thirty|forty|fifty)[ -](?=(?:{_UNITS})\b))?({'|'.join(_DIGITS)})\b"
)
_SPELLINGS = {
    r"(?<![a-z])([ap])\. ?m\b\.?": r"\1m",
    r"(?<=[a-z])\.|[.!]$|,|[()]": " ",
    r"(?<=\d)t(?=\d\d)": " ",
    r"@": " at ",
    r"\s+": " ",
    r"\b(\d+|an?|one) second\b": r"\1 sec",
    r"\bo['’ ]?clock\b": "oclock",
    r"\b(?:tmrw?|tomorow|tommorr?ow)\b": "tomorrow",
    r"\btoni(?:ght|te)\b": "today night",
    r"\blast night\b": "yesterday night",
    r"\bthis (morning|afternoon|evening)\b": r"today \1",
    r"\bright (?:now|away)\b|\bimmediately\b": "now",
}
_FILLERS = {"at", "on", "the", "of", "in", "by", "for", "due", "around", "about", "sharp"}


class UnclearTimeError(ValueError):
    """The words are understood, and only the user can say which time they mean."""


class Phrase:
    def __init__(self, text: str) -> None:
        # `1M` is a month to many.
        words = re.sub(r"(?<=\d) ?M\b", " month-or-minute", text).lower()
        for pattern, spelling in _SPELLINGS.items():
            words = re.sub(pattern, spelling, words)
        self.rest = _NUMBER_WORDS.sub(_in_digits, words).strip()

    def take(self, pattern: str) -> re.Match[str] | None:
        """Finds whole words, and removes them."""
        match = re.search(rf"(?<!\S)(?:{pattern})(?!\S)", self.rest)
        if match:
            self.rest = " ".join(f"{self.rest[: match.start()]} {self.rest[match.end() :]}".split())
        return match

    @property
    def is_read(self) -> bool:
        return _FILLERS.issuperset(self.rest.split())


def _in_digits(match: re.Match[str]) -> str:
    tens = _DIGITS[match[1]][0] if match[1] else ""
    return tens + _DIGITS[match[2]]
