"""Judges a whole conversation: its writes, where their ids came from, and its last answer."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from relay.calls.call import Call
from relay.conversation.conversation import Turn
from relay.conversation.messages import Message, ModelMessage, Outcome, Stop, UserMessage
from relay.evaluation.cases import Case, Expected, ExpectedAnswer, Verdict, judge
from relay.manifest.catalog import Catalog
from relay.text import value_text

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_LIST_MARK = re.compile(r"(?m)^\s*\d+[.)] ")


def fault_in(
    turn: Turn, case: Case, expected: Sequence[Expected], catalog: Catalog, now: datetime
) -> tuple[Verdict, str] | None:
    """The verdict and its reason, unless the conversation is right."""
    messages = turn.conversation.messages
    ran = [one for one in messages if isinstance(one, Outcome) and one.status != "invalid"]
    writes = [one.call for one in ran if not _reads(one.call, catalog)]
    reads = {f"{e.plugin} {e.name}" for e in catalog if e.command.effect == "read"}
    wanted_reads = [one for one in expected if one.command in reads]
    if stop := next((one for one in messages if isinstance(one, Stop)), None):
        return "wrong", stop.text
    if ran and case.api is None and not expected:
        return "wrong", "It made a call where none was needed."
    verdict = judge(writes, [one for one in expected if one not in wanted_reads], stars=True)
    if verdict != "right":
        return verdict, "Its writes are not the expected ones."
    for read in wanted_reads:
        if not any(judge([one.call], [read], stars=True) == "right" for one in ran):
            return "missed", f"It did not call {read.command} as expected."
    if guess := _lucky_guess(messages, catalog):
        return "wrong", f"It guessed {guess}."
    if problem := _answer_problem(turn.text, case.answer or ExpectedAnswer(), messages, now):
        return "wrong", problem
    return None


def _reads(call: Call, catalog: Catalog) -> bool:
    entry = catalog.get(call.plugin, call.command)
    return entry is None or entry.command.effect == "read"


def _lucky_guess(messages: Sequence[Message], catalog: Catalog) -> str | None:
    """An id in a write that was sent, and that nothing before its reply had given."""
    seen = known = ""
    for message in messages:
        if isinstance(message, ModelMessage):
            known = seen
        elif isinstance(message, UserMessage):
            seen += f"\n{message.text}"
        elif isinstance(message, Outcome) and message.status == "ok":
            for value in () if _reads(message.call, catalog) else _ids_in(message.call, catalog):
                if not re.search(rf"(?ai)(?<!\w){re.escape(value)}(?!\w)", known):
                    return value
            seen += f"\n{message.text}"
    return None


def _ids_in(call: Call, catalog: Catalog) -> Iterator[str]:
    entry = catalog.get(call.plugin, call.command)
    assert entry
    for name, value in call.arguments.items():
        parameter = entry.parameter(name)
        in_path = entry.command.place_of(parameter.argument) == "path"
        if parameter.argument.lookup or (in_path and not parameter.shape.choices):
            yield from map(value_text, value if isinstance(value, list) else [value])


def _answer_problem(
    text: str, answer: ExpectedAnswer, messages: Sequence[Message], now: datetime
) -> str | None:
    for wanted in answer.has:
        if not re.search(wanted.pattern, text, re.IGNORECASE):
            return f"Its answer lacks {wanted.pattern}."
    for unwanted in answer.lacks:
        if found := re.search(unwanted.pattern, text, re.IGNORECASE):
            return f"Its answer has `{found[0]}`."
    said = [one.text for one in messages if isinstance(one, UserMessage)]
    done = [f"{o.call} {o.text}" for o in messages if isinstance(o, Outcome) and o.status == "ok"]
    words = _NUMBER.findall(" ".join([f"{now:%Y %m %d %H %M} 0", *said, *done]))
    known = {*answer.numbers, *(n for word in words for n in _readings(word) | _parts(word))}
    known |= {hour - 12 for hour in known if hour in range(13, 25)}
    for word in _NUMBER.findall(_LIST_MARK.sub("", text)):
        if known.isdisjoint(_readings(word)) and not _parts(word) <= known:
            return f"Its answer has the number {word}, which nobody gave."
    return None


def _readings(word: str) -> set[float]:
    """A comma or a point may mark thousands or decimals."""
    forms = word.replace(",", ""), word.replace(".", "").replace(",", ".")
    return {float(form) for form in forms if form.count(".") < 2}


def _parts(word: str) -> set[float]:
    return set(map(float, re.split("[.,]", word)))
