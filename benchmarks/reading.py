"""Whether the built-in model reads Relay's form of a reply as well as it reads minified JSON.

Each question asks for one value, chosen at random, so its answer is known. Both forms get the same
questions. Lists are cut to a few items, so that the model can read a reply in reasonable time.

Usage: benchmarks/run reading DATA REPLIES [--first N] [--model NAME]
Replies are kept in the file REPLIES, so a run can be stopped and resumed.
"""

import argparse
import asyncio
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import replies
from replies import minified

from relay import LocalModel
from relay.evaluation import report
from relay.evaluation.recording import Recording
from relay.models.local import DEFAULT
from relay.replies.compact import render

ITEMS, LONGEST, QUESTIONS = 4, 1500, 6
FORMS = {"Relay": render, "JSON": minified}
INSTRUCTIONS = "Answer from the API's reply. Give only the value, exactly as it is written."


def shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: shortened(member) for key, member in value.items()}
    return list(map(shortened, value[:ITEMS])) if isinstance(value, list) else value


def facts(value: Any, path: str = "", where: str = "") -> Iterator[tuple[str, str]]:
    """Questions with their answers. An item of a list is named by a field that tells it apart."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from facts(member, f"{path}.{key}".lstrip("."), where)
    elif isinstance(value, list):
        if key := naming_field(value):
            for item in value:
                own = f" of the item{f' in `{path}`' if path else ''} whose `{key}` is {item[key]}"
                yield from facts({k: v for k, v in item.items() if k != key}, "", own + where)
    elif 0 < len(answer := value if isinstance(value, str) else minified(value)) <= 30:
        yield f"What is `{path}`{where}?", answer


def naming_field(items: list[Any]) -> str | None:
    if not items or not all(isinstance(item, dict) for item in items):
        return None
    for key in items[0]:
        names = [item.get(key) for item in items]
        is_short = all(type(name) in (str, int) and 0 < len(str(name)) <= 30 for name in names)
        if is_short and len(set(names)) == len(names):
            return str(key)
    return None


def has_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(has_list, value.values()))
    return isinstance(value, list) and len(value) > 1 and bool(naming_field(value))


def cases(data: Path) -> Iterator[tuple[Any, list[tuple[str, str]]]]:
    """Replies with a list of records, since the two forms differ most there."""
    examples = replies.examples_in(replies.documents_in(data / "openapi"), [])
    values = {minified(one): one for one in map(shortened, examples)}
    fitting = [one for text, one in values.items() if len(text) <= LONGEST and has_list(one)]
    dice = random.Random(1)
    for value in dice.sample(fitting, len(fitting)):
        if len(known := list(facts(value))) >= QUESTIONS:
            yield value, dice.sample(known, QUESTIONS)


def is_right(said: str, answer: str) -> bool:
    """The value must end the reply, so that a list of all the values does not pass."""
    ending = re.escape(answer.strip().rstrip(".")) + r"""[\s"'`*.]*\Z"""
    return bool(re.search(rf"(?<![\w.-]){ending}", said, re.IGNORECASE))


async def main(options: argparse.Namespace) -> None:
    marks: dict[str, list[bool]] = {form: [] for form in FORMS}
    async with LocalModel(options.model, options={"max_tokens": 64}) as built_in:
        model = Recording(built_in, built_in.name, options.replies)
        for value, questions in list(cases(options.data))[: options.first]:
            for form, write in FORMS.items():
                for question, answer in questions:
                    chat = [
                        {"role": "system", "content": INSTRUCTIONS},
                        {"role": "user", "content": f"{write(value)}\n\n{question}"},
                    ]
                    said = "".join([c async for c in model.stream(chat) if isinstance(c, str)])
                    marks[form].append(is_right(said, answer))
                    print(form, marks[form][-1], question, repr(answer), repr(said), flush=True)
    for form, own in marks.items():
        print(f"{form}: {sum(own)} of {len(own)} right")
    gaps = [100 * (ours - theirs) for ours, theirs in zip(*marks.values(), strict=True)]
    print("Relay less JSON: {:+.1f} points ({:+.1f} to {:+.1f})".format(*report.mean(gaps)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--first", type=int)
    parser.add_argument("--model", default=DEFAULT)
    asyncio.run(main(parser.parse_args()))
