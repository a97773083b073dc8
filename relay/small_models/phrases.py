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
_DAY = re.compile(
    r"""\b(?: today | tonight | tomorrow | (?:next\ )?(?:mon|tues|wednes|thurs|fri|satur|sun)day )
    (?:\ at\ \d{1,2}(?::\d\d)?(?:\ ?[ap]m)?)? (?![\w'’])""",
    re.VERBOSE | re.IGNORECASE,
)
_FILLER = re.compile(r"(?:\b(?:at|on|in|by|the|of|this|next)\b|[\d ,])*+", re.IGNORECASE)
_DIGITS = re.compile(r"\d+(?:\.\d+)?")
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
_QUESTION = re.compile(
    r"(?:^|[.,:?!] |/\S* )(?:what|when|where|which|who|how)\b|\btell me\b", re.IGNORECASE
)
_ALL = re.compile(r"\b(?:all (?:of )?(?:my|our|the)|whole|entire|everything)\b", re.IGNORECASE)
_PAIR = re.compile(r"(?<!between )\b(?:both )?(\d+|[A-Z]\w+),? and (?:\w+ (?=\d))?(\d+|[A-Z]\w+)\b")
# What hangs on a condition, or is only quoted, must not become a request of its own.
_BINDING = re.compile(r'\b(?:if|unless|whenever)\b|["“]', re.IGNORECASE)
_JOINT = re.compile(
    r"(?<!\bis)(?<!\bare)([,;.?]? (?:and then|and also|and|[Tt]hen|[Aa]lso)),? (\w+)"
)
_OF_ME = re.compile(r"(?:tell|give|show|let|remind) me\b")
_ORDER = re.compile(
    r"""(?: add | put | set | make | create | keep | store | save | note | drop | remove | delete
    | forget | mark | tick | cross | check | look | find )
    \ (?: an? | the | my | it | that | up )\b""",
    re.VERBOSE,
)
# After one of these, an order may be part of what is to be done or noted.
_CONTENT = re.compile(r"\b(?:to|remember|note that)\b|:\s", re.IGNORECASE)


def mentions_time(text: str) -> bool:
    return bool(_TIME.search(text) or _ABOUT_TIME.search(text))


def is_time(text: str) -> bool:
    """And nothing else."""
    rest, found = _TIME.subn("", text)
    return bool(found and _FILLER.fullmatch(rest))


def day_in(text: str) -> str | None:
    """With its hour. None if the text has several, or several things that one could belong to."""
    days = _DAY.findall(text)
    return days[0] if len(days) == 1 and not _JOINT.search(text) else None


def amounts_in(text: str) -> int:
    return len(_AMOUNT.findall(text))


def numbers_in(text: str) -> set[float]:
    return set(map(float, _DIGITS.findall(text)))


def links_in(text: str) -> list[str]:
    return _LINK.findall(text)


def is_remark(text: str) -> bool:
    """It asks nothing, and gives no number or link to act on."""
    return not _ASKING.search(text)


def is_personal(text: str) -> bool:
    return bool(re.search(r"\b(?:my|our)\b", text, re.IGNORECASE))


def is_question(text: str) -> bool:
    """It wants a fact, which `Can you save this?` does not."""
    return bool(_QUESTION.search(text))


def wants_all(text: str) -> bool:
    return bool(_ALL.search(text)) and not mentions_time(text)


def halves_of(request: str, used: Collection[str]) -> tuple[str, str] | None:
    """If just one of `A and B` was used: the request for that one alone, and for the other."""
    for pair in _PAIR.finditer(request):
        one, other = sorted(pair.groups(), key=lambda word: word not in used)
        is_left = not any(other in value.split() for value in used)
        if one in used and is_left and one.isdigit() == other.isdigit():
            before, after = request[: pair.start()], request[pair.end() :]
            return f"{before}{one}{after}", f"{before}{other}{after}"
    return None


def parts_of(request: str, openers: Collection[str]) -> list[str]:
    """Its several requests. Most uses of `and` join something smaller, so the next word counts."""
    if _BINDING.search(request):
        return [request]
    parts, start = [], 0
    for joint in _JOINT.finditer(request):
        ends_clause = joint[1] == ", and" and request.count(",") == 1
        is_marked = joint[1].lower().endswith(("then", "and also")) or joint[1].endswith("Also")
        before, after = request[start : joint.start()], request[joint.start(2) :]
        is_order = _OF_ME.match(after) or (_ORDER.match(after) and not _CONTENT.search(before))
        if ends_clause or is_marked or is_order or joint[2].lower() in openers:
            parts.append(before)
            start = joint.start(2)
    return [*parts, request[start:]]
