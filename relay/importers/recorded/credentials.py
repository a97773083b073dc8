"""Finds the credentials in recorded requests, and makes `auth` of them."""

import json
import re
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from relay.importers.openapi.document import Json
from relay.importers.openapi.security import secret_name
from relay.importers.openapi.wording import words
from relay.importers.recorded.request import VARIABLE, Pairs
from relay.importers.recorded.screening import (
    Screen,
    is_credential_name,
    is_session_name,
    reads_as_words,
)
from relay.text import listed

_SIGNED = re.compile(r"(?i)(digest|ntlm|negotiate|aws4|hawk|signature)\b|oauth .*oauth_signature")
_SCHEME = re.compile(r"(?i)[a-z-]{0,20}(bearer|token|key|auth|bot|ssws|jwt|client-id)|basic")
_PLACES = {"header": "header", "query": "query parameter", "cookie": "cookie", "body": "body field"}


@dataclass(frozen=True)
class CredentialSlot:
    """Where a credential stood. It does not hold the value."""

    place: str
    name: str
    scheme: str = ""
    is_signed: bool = False

    def __str__(self) -> str:
        return f"the {_PLACES[self.place]} `{self.name}`" + (self.scheme and f" ({self.scheme})")

    @property
    def auth(self) -> Json:
        if self.name.lower() == "authorization" and self.scheme.lower() in ("basic", "bearer"):
            return {"type": self.scheme.lower()}
        return {"type": "apiKey"} | self.placement

    @property
    def placement(self) -> Json:
        prefix = {"prefix": f"{self.scheme} "} if self.scheme else {}
        return {"in": self.place, "name": self.name} | prefix

    @property
    def is_session(self) -> bool:
        is_key = self.place != "cookie" or is_credential_name(self.name)
        return is_session_name(self.name) or not is_key


def cookies_in(headers: Pairs) -> Pairs:
    lines = (value for name, value in headers if name.lower() == "cookie")
    crumbs = (crumb.strip().partition("=") for line in lines for crumb in line.split(";"))
    return [(name, value) if equals else ("", name) for name, equals, value in crumbs if name]


def is_credential(place: str, name: str, value: str) -> bool:
    """By its name or its variable's name. A mistake copies nothing: no value is ever copied."""
    if is_credential_name(name) or any(map(is_credential_name, VARIABLE.findall(value))):
        return True
    if place == "header":
        is_key = words(name)[-1:] == ["key"] and not re.search("(?i)idempot|websocket", name)
        return is_key or value.lower().startswith("bearer ")
    # `key=colour` is a parameter like any other.
    is_word = value.isalpha() and value.islower() and len(value) < 12
    return name == "key" and not is_word and (place == "query" or not reads_as_words(value))


def secrets_in(name: str, value: str) -> Iterator[str]:
    """The forms in which a credential could stand somewhere else."""
    scheme, _, rest = value.partition(" ")
    if value.lower() != name.lower():
        yield from (value, rest.strip())
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = b64decode(rest).decode().partition(":")
            yield password
            if not password or not reads_as_words(user):
                yield user


def slot_of(place: str, name: str, value: str, screen: Screen) -> CredentialSlot:
    if place != "header":
        return CredentialSlot(place, name)
    if signed := _SIGNED.match(value):
        return CredentialSlot(place, name.title(), signed[1] or "OAuth", is_signed=True)
    scheme, space, _ = value.partition(" ")
    is_scheme = space and _SCHEME.fullmatch(scheme) and not screen.holds_secret(scheme)
    if name.lower() == "authorization":
        name = "Authorization"
    return CredentialSlot(place, name, scheme if is_scheme else "")


def auth_of(used: Sequence[Sequence[CredentialSlot]]) -> tuple[Json | None, list[str]]:
    """The `auth` for the credentials of each request, and a note on what became of each one."""
    spellings: dict[str, CredentialSlot] = {}
    used = [[spellings.setdefault(str(slot).lower(), slot) for slot in own] for own in used]
    counts = Counter(slot for own in used for slot in dict.fromkeys(own))
    usable = [s for s in counts if s.place != "body" and not s.is_signed and not s.is_session]
    order = list(_PLACES)
    chosen = min(
        usable,
        key=lambda s: (
            s.place == "cookie",
            -counts[s],
            s.name != "Authorization",
            order.index(s.place),
        ),
        default=None,
    )
    if not chosen:
        return None, list(_unsent(list(counts), has_auth=False))
    beside = Counter(slot for own in used if chosen in own for slot in dict.fromkeys(own))
    keys = _further_keys(chosen, [slot for slot in usable if slot in beside])
    auth = chosen.auth
    secret = "username and password" if auth["type"] == "basic" else "token"
    note = (
        f"The credential is {chosen}. Its value was not copied: supply it as the plugin's {secret}."
    )
    if counts[chosen] < len(used):
        auth["optional"] = True
        note += " Some requests did not have it, but Relay sends it with every command."
    notes = [note]
    for name, slot in keys.items():
        # A key that only some requests had must not hold up the rest.
        optional = {"optional": True} if beside[slot] < counts[chosen] else {}
        auth.setdefault("also", []).append({"secret": name} | slot.placement | optional)
        notes.append(f"Relay also sends {slot}. Supply its value as the secret `{name}`.")
    rest = [slot for slot in counts if slot != chosen and slot not in keys.values()]
    return auth, [*notes, *_unsent(rest, has_auth=True)]


def _further_keys(main: CredentialSlot, slots: list[CredentialSlot]) -> dict[str, CredentialSlot]:
    """Those that `auth.also` can send beside the main one, by their secret's name."""
    keys: dict[str, CredentialSlot] = {}
    taken = {(main.place, main.name.lower())}
    for slot in slots:
        place, name = (slot.place, slot.name.lower()), secret_name(slot.name).removeprefix("x_")
        if place in taken or slot.auth["type"] == "basic":
            continue
        name = secret_name(name)  # Without its `x_` it may be a name that Relay keeps.
        keys[f"{name}_{len(keys) + 1}" if name in keys else name] = slot
        taken.add(place)
    return keys


def _unsent(slots: list[CredentialSlot], *, has_auth: bool) -> Iterator[str]:
    """The one place for every credential that `auth` cannot express."""
    groups: dict[str, list[CredentialSlot]] = {}
    for slot in slots:
        if slot.place == "body":
            reason = "Left as an argument, which a model would see, as `auth` cannot fill a body"
        elif slot.is_signed:
            reason = "Not sent, as Relay cannot sign in that way"
        elif slot.is_session:
            reason = "Not sent, as it belongs to a browser or a login session"
        else:
            reason = "Not sent, as it seems to be another way to sign in"
        groups.setdefault(reason, []).append(slot)
    for reason, group in groups.items():
        yield f"{reason}: {listed(group, 10)}. No value was copied."
    sessions = [s for s in slots if s.place == "cookie" and is_session_name(s.name)]
    if sessions and not has_auth:
        example = min(sessions, key=lambda slot: "srf" in slot.name.lower()).auth
        yield (
            f'To use a session until it ends, add "auth": {json.dumps(example)} '
            "and supply the cookie's value as the token."
        )
