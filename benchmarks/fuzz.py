"""Coverage-guided fuzzing with atheris. Anything raised but a `RelayError` is a finding.

Usage: benchmarks/run fuzz calls|manifests|openapi SECONDS
Each kind of finding is printed once with its input, and the run goes on.
"""

import copy
import json
import random
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["relay"]):
    from relay import Limits, Relay, RelayError
    from relay.calls.parser.scanner import Scanner, parse_one
    from relay.calls.times import EXAMPLE_TIME
    from relay.calls.values import final_values
    from relay.engine import Engine, EngineOptions
    from relay.importers.openapi.conversion import import_document
    from relay.importers.openapi.document import Document, read_document
    from relay.loader.loading import faults_in, parse_manifest
    from relay.loader.settings import configured
    from relay.small_models.grammar import grammar_of

ROOT, LIMITS = Path(__file__).parent.parent, Limits()
FIXTURES = ROOT / "tests/fixtures"
RELAY = Relay.load(FIXTURES / "tasks.json", FIXTURES / "notes.json", "prometheus", environ={})
ODD = [
    None,
    True,
    -1,
    0,
    1.5,
    10**30,
    "",
    "{x}",
    "/",
    "#/",
    "a b",
    "\0",
    "é",
    [],
    {},
    [[]],
    [{}],
    {"$ref": "#"},
]


def calls(data: bytes) -> None:
    text, catalog = data.decode(errors="replace"), RELAY.engine.catalog
    ends = []
    for pieces in ([text], text):
        scanner = Scanner(catalog, LIMITS)
        ends.append(("".join(map(scanner.feed, pieces)) + scanner.finish(), scanner.calls))
    assert ends[0] == ends[1], "The way that it is split changes the result"
    for call in (found := RELAY.parse(text)):
        entry = None if call.error else catalog.get(call.plugin, call.command)
        if entry and not final_values(entry, call.arguments, {}, EXAMPLE_TIME)[1]:
            assert RELAY.parse(str(call)) == [call], "A printed call reads differently"
    assert len(found) != 1 or parse_one(text, catalog, LIMITS) == found[0], "Two readings differ"


def manifests(data: bytes) -> None:
    with suppress(RelayError):
        manifest = parse_manifest(data, "fuzz", LIMITS)
        relay = Relay(Engine([configured(manifest, {}, {}, {})], EngineOptions(limits=LIMITS)))
        relay.messages(), relay.tools(), grammar_of(relay.engine.catalog)


def openapi(data: bytes) -> None:
    with suppress(RelayError):
        document = Document(read_document(data, "fuzz", LIMITS), "fuzz")
        made = import_document(document, faults_in, origin=None, name=None, api_url=None, only=())
        assert not faults_in(made.manifest), "An imported manifest is faulty"


def seeds(target: str) -> Iterator[bytes]:
    if target == "calls":
        for line in (FIXTURES / "calls.jsonl").read_text("utf-8").splitlines():
            yield next(v for k, v in json.loads(line).items() if k in ("output", "text")).encode()
    elif target == "openapi":
        yield from (path.read_bytes() for path in (ROOT / "benchmarks/seeds").iterdir())
    else:
        for path in (ROOT / "manifests").rglob("*.json"):
            whole = json.loads(path.read_bytes())
            for command in whole.get("commands", [None]):
                yield json.dumps({**whole, "commands": [command]} if command else whole).encode()


def slots(value: Any) -> Iterator[tuple[Any, Any]]:
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from slots(value[key])


def mutate(data: bytes, longest: int, seed: int) -> bytes:
    """Most changes to the bytes of JSON only break it, so mostly its values are changed."""
    chance = random.Random(seed)
    with suppress(ValueError, IndexError, RecursionError):
        every = list(slots(document := json.loads(data)))
        (holder, key), (other, other_key) = chance.choice(every), chance.choice(every)
        match chance.randrange(6):
            case 0:
                holder[key] = copy.deepcopy(chance.choice(ODD))
            case 1:
                holder[key] = copy.deepcopy(other[other_key])
            case 2:
                del holder[key]
            case 3 if isinstance(holder, dict):
                holder[str(other_key)] = copy.deepcopy(other[other_key])
            case 4:
                holder[key] = atheris.Mutate(str(holder[key]).encode()[:99], 99).decode(
                    errors="replace"
                )
            case _:
                return atheris.Mutate(data, longest)
        return json.dumps(document).encode()[:longest]
    return atheris.Mutate(data, longest)


def main(target: str, seconds: str) -> None:
    test, seen = {"calls": calls, "manifests": manifests, "openapi": openapi}[target], set()

    def run(data: bytes) -> None:
        try:
            test(data)
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := (type(error), where.filename, where.lineno)) not in seen:
                seen.add(kind)
                print(f"FOUND {error!r} at {where.filename}:{where.lineno}\n{data!r}", flush=True)

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds(target)):
            Path(corpus, str(number)).write_bytes(seed)
        longest = 400 if target == "calls" else 8000
        flags = [f"-max_total_time={seconds}", f"-max_len={longest}", "-timeout=20", "-seed=1"]
        mutator = {} if target == "calls" else {"custom_mutator": mutate}
        atheris.Setup([sys.argv[0], corpus, *flags], run, **mutator)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
