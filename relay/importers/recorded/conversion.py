"""Puts the manifest together from recorded requests, and says what was left out."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from relay.errors import RelayError
from relay.importers.openapi import wording
from relay.importers.openapi.conversion import Imported, faulty_commands, selected
from relay.importers.openapi.document import InexpressibleError, Json, Operation
from relay.importers.recorded.addresses import singular
from relay.importers.recorded.commands import command_of
from relay.importers.recorded.credentials import auth_of
from relay.importers.recorded.logins import login_notes
from relay.importers.recorded.request import RequestLog
from relay.importers.recorded.samples import Sample, samples_of
from relay.importers.recorded.screening import Screen
from relay.manifest.model import PLACEHOLDER, RESERVED_NAMES
from relay.manifest.source import Finding
from relay.names import fold
from relay.text import listed
from relay.wording import worded

_VALUES = "Recorded values were not copied. Add a `default` or `const` where a value is fixed."
_NO_CREDENTIAL = (
    "No credential was found. If the API needs one, add `auth`, or save the HAR file again "
    "with sensitive data."
)


def import_recording(
    recording: RequestLog,
    faults_in: Callable[[Json], Iterable[Finding]],
    *,
    name: str | None = None,
    api_url: str | None = None,
    only: Sequence[str] = (),
) -> Imported:
    samples, screen = samples_of(recording)
    skipped, notes = list(recording.skipped), list(recording.notes)
    if not samples:
        raise _nothing(skipped, notes)
    home = _home(samples, api_url)
    if recording.is_traffic and (others := Counter(s.base for s in samples if s.base != home)):
        hosts = listed([base for base, _ in others.most_common()], 10)
        option = worded(terminal="--api-url", page="The API address")
        notes.append(f"Calls to other hosts were left out: {hosts}. {option} chooses the host.")
        samples = [sample for sample in samples if sample.base == home]
    calls = _calls(samples, only)
    base, prefix = _base(home, api_url, samples)
    commands, remarks = _commands(calls, home, prefix, screen, skipped)

    used = [sample for one in commands for sample in calls[one["name"]]]
    auth, auth_notes = auth_of([sample.credentials for sample in used if sample.base == home])
    if recording.is_traffic and not auth_notes:
        auth_notes = [_NO_CREDENTIAL]
    at_home = {name: group for name, group in calls.items() if group[0].base == home}
    auth_notes += islice(login_notes(at_home, prefix, screen), 3)
    title = recording.title if screen.passes(recording.title) else ""
    guessed = wording.plugin_name(title, base)
    addresses = " ".join([base, *(command.get("apiURL", "") for command in commands)])
    settings = list(dict.fromkeys(PLACEHOLDER.findall(addresses)))
    head = {
        "name": name or (f"{guessed}-api" if guessed in RESERVED_NAMES else guessed),
        "description": title,
        "apiURL": base,
        "settings": [{"name": one, "description": _about(one, addresses)} for one in settings],
        "auth": auth,
    }
    head = {key: value for key, value in head.items() if value}
    findings = faults_in(head | {"commands": commands}) if commands else ()
    faulty = faulty_commands(findings, name, api_url)
    skipped += [(calls[commands[index]["name"]][0].place, why) for index, why in faulty.items()]
    kept = [command for index, command in enumerate(commands) if index not in faulty]
    if not kept:
        raise _nothing(skipped, [])
    if settings:
        notes.append(f"The address needs a value for each setting: {listed(settings)}.")
    notes = [*auth_notes, *notes, *_losses(used, home), *remarks, _VALUES]
    return Imported(head | {"commands": kept}, skipped, list(dict.fromkeys(notes)))


def _nothing(skipped: list[tuple[str, str]], notes: list[str]) -> RelayError:
    reasons = [f"Left out {place}: {why}." for place, why in skipped[:20]]
    return RelayError("\n".join(["No request can be imported.", *reasons, *dict.fromkeys(notes)]))


def _about(setting: str, addresses: str) -> str:
    is_whole = f"{{{setting}}}" in addresses.split()
    return "The API's address, with https://" if is_whole else "A part of the API's address"


def _home(samples: list[Sample], api_url: str | None) -> str:
    """The host that was asked for, or else the one with the most endpoints at the page's site."""
    counts = Counter(base for base, _ in dict.fromkeys((s.base, s.endpoint) for s in samples))
    for base in counts:
        if api_url and f"{api_url}/".lower().startswith(f"{base}/"):
            return base
    own = {sample.base for sample in samples if _site(sample.base) == _site(sample.page)}
    return max(counts, key=lambda base: (base in own, counts[base]))


def _site(url: str) -> list[str]:
    return re.split("[/:]", url.partition("://")[2])[0].split(".")[-2:]


def _base(home: str, api_url: str | None, samples: list[Sample]) -> tuple[str, str]:
    """The `apiURL`, and the start of the recorded paths that it already holds."""
    if not api_url:
        return home, ""
    base = api_url.rstrip("/")
    path = "".join(base.partition("://")[2].partition("/")[1:])
    is_shared = all(f"{s.endpoint}/".startswith(f"{path}/") for s in samples if s.base == home)
    return base, path if is_shared else ""


def _calls(samples: list[Sample], only: Sequence[str]) -> dict[str, list[Sample]]:
    """The samples by their command's name. Those that differ only in values share a command."""
    groups: dict[tuple[object, ...], list[Sample]] = {}
    for one in samples:
        shape, kind = PLACEHOLDER.sub("{}", one.endpoint), one.body and one.body.kind
        groups.setdefault((one.method, one.base, shape, one.title, kind, one.graphql), []).append(
            one
        )
    operations = [_operation(group[0]) for group in groups.values()]
    named: dict[str, Operation] = {}
    repeats: Counter[str] = Counter()
    for name, operation in zip(wording.command_names(operations), operations, strict=True):
        repeats[fold(name)] += 1
        named[name if repeats[fold(name)] == 1 else f"{name}-{repeats[fold(name)]}"] = operation
    chosen = selected(named, only)
    return {
        name: group for name, group in zip(named, groups.values(), strict=True) if name in chosen
    }


def _operation(sample: Sample) -> Operation:
    # `GET /v1/pets/{id}/toys` is `get-pet-toys`.
    path = re.sub(r"/(\w+)/\{\w+\}", lambda found: f"/{singular(found[1])}", sample.endpoint)
    by_path = sample.method + re.sub(r"\{\w+\}|/api\b|/v?\d[\w.-]*|\.json$", "", path)
    own = {"operationId": sample.title or sample.graphql[1] or by_path, "tags": sample.folders}
    return Operation(sample.method, sample.endpoint, own, {})


def _commands(
    calls: dict[str, list[Sample]],
    home: str,
    prefix: str,
    screen: Screen,
    skipped: list[tuple[str, str]],
) -> tuple[list[Json], list[str]]:
    commands = []
    remarks: dict[str, list[str]] = {}
    for name, (first, *rest) in calls.items():
        if first.base == home:
            first = replace(first, endpoint=first.endpoint.removeprefix(prefix) or "/")
        try:
            command, notes = command_of(name, [first, *rest], screen)
        except InexpressibleError as error:
            skipped.append((first.place, str(error)))
            continue
        commands.append(command if first.base == home else command | {"apiURL": first.base})
        if rest:
            notes.append("Repeated requests were merged")
        if "{" in first.endpoint:
            notes.append(
                "Part of the path is an argument; if it is a credential, a model would see it"
            )
        for note in notes:
            remarks.setdefault(note, []).append(name)
    return commands, [f"{note}: {listed(names, 5)}." for note, names in remarks.items()]


def _losses(samples: list[Sample], home: str) -> Iterator[str]:
    abroad = [f"{slot} of {s.base}" for s in samples if s.base != home for slot in s.credentials]
    if abroad:
        slots = listed(list(dict.fromkeys(abroad)), 5)
        yield f"Not sent, as only one host gets a credential: {slots}. Import each host apart."
    if headers := sorted({name for sample in samples for name in sample.dropped_headers}):
        yield f"Headers of the browser or the connection were left out: {listed(headers, 20)}."
    if places := [sample.place for sample in samples if sample.has_unnamed]:
        yield (
            "A title, header, cookie or parameter was left out, as its name could be a credential: "
            f"see {listed(places, 5)}."
        )
