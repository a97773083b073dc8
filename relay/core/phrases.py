"""What a request's wording shows, where a small model would not notice. It is English only."""

import re
from collections.abc import Collection

_TIME_WORDS = r"""now | today | tonight | tomorrow | yesterday | noon | midnight | o'clock | ago
    | (?:mon|tues|wednes|thurs|fri|satur|sun)days? | weekends? | fortnight | christmas | easter
    | (?:second|minute|hour|day|night|week|month|year|morning|afternoon|evening)s?
    | jan(?:uary)? | feb(?:ruary)? | mar(?:ch)? | apr(?:il)? | may | june? | july?
    | aug(?:ust)? | sep(?:t|tember)? | oct(?:ober)? | (?:nov|dec)(?:ember)?
    | \d{1,2}(?::\d\d)?\ ?[ap]m | \d{1,2}(?:st|nd|rd|th) | \d{1,4}(?:[:/-]\d\d?){1,2}"""
_TIME = re.compile(rf"\b(?:{_TIME_WORDS})\b", re.VERBOSE | re.IGNORECASE)
_ABOUT_TIME = re.compile(
    r"\b(?:dates?|times?|due|later|soon|lunch|dinner|(?:at|by|in|until|before|after) \d+\w*)\b",
    re.IGNORECASE,
)
_FILLER = re.compile(r"(?:\b(?:at|on|in|by|the|of|this|next)\b|[\d ,])*+", re.IGNORECASE)
_AMOUNT = re.compile(
    r"""\d+(?:[.,]\d+)* | \b(?: one | two | three | four | five | six | seven | eight | nine | ten
    | eleven | twelve | \w{3,5}teen | (?:twen|thir|for|fif|six|seven|eigh|nine)ty | hundred | dozen
    | thousand | million | half | couple | twice | first | second | third
    | hour | day | week | month | year | decade )s?\b""",
    re.VERBOSE | re.IGNORECASE,
)
# Punctuation at its end belongs to the sentence, but for a bracket that the link opened.
_LINK = re.compile(r"""https?://(?:[^\s<>"()]|\([^\s<>"()]*\))+(?<![.,;:!?'])""")
_ASKING = re.compile(
    r"""\? | \d | ://
    | \b(?: what | when | where | which | who | how | please | tell\ me | need )\b""",
    re.VERBOSE | re.IGNORECASE,
)
# What hangs on a condition, or is only quoted, must not become a request of its own.
_BINDING = re.compile(r'\b(?:if|unless|whenever)\b|["“]', re.IGNORECASE)
_JOINT = re.compile(
    r"(?<!\bis)(?<!\bare)([,;.?]? (?:and then|and also|and|[Tt]hen|[Aa]lso)),? (\w+)"
)


def mentions_time(text: str) -> bool:
    return bool(_TIME.search(text) or _ABOUT_TIME.search(text))


def is_time(text: str) -> bool:
    """And nothing else."""
    rest, found = _TIME.subn("", text)
    return bool(found and _FILLER.fullmatch(rest))


def amounts_in(text: str) -> int:
    return len(_AMOUNT.findall(text))


def links_in(text: str) -> list[str]:
    return _LINK.findall(text)


def is_remark(text: str) -> bool:
    """It asks nothing, and gives no number or link to act on."""
    return not _ASKING.search(text)


def parts_of(request: str, openers: Collection[str]) -> list[str]:
    """Its several requests. Most uses of `and` join something smaller, so the next word counts."""
    if _BINDING.search(request):
        return [request]
    parts, start = [], 0
    for joint in _JOINT.finditer(request):
        ends_clause = joint[1] == ", and" and request.count(",") == 1
        if ends_clause or "then" in joint[1].lower() or joint[2].lower() in openers:
            parts.append(request[start : joint.start()])
            start = joint.start(2)
    return [*parts, request[start:]]
