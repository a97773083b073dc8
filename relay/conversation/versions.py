"""Versions of a turn. Stored messages form a tree, and one path through it is shown."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from relay.conversation.messages import (
    Message,
    ModelMessage,
    Stop,
    Switch,
    UserMessage,
)
from relay.conversation.turn import steps_of
from relay.errors import ConflictError

_ROOT = -1
_NOT_SHOWN = "That message is not in the version that is shown; reload the conversation."


@dataclass(frozen=True)
class Retry:
    """Asks for a new version of the last turn, with the same message."""


@dataclass(frozen=True)
class SentWrite:
    command: str
    """The plugin and the command."""
    text: str


@dataclass
class MessageLog:
    """A message's `seq` is its position in `entries`."""

    shown: list[Message]
    entries: list[Message] = field(default_factory=list)
    seqs: list[int] = field(default_factory=list)
    """Of the messages that are `shown`."""
    _parents: list[int] = field(default_factory=list)
    _following: dict[int, int] = field(default_factory=dict)
    """For each message, the one after it when it was last shown."""
    _versions: dict[int, list[int]] = field(default_factory=dict)
    """By the message before them, where a turn has more than one."""
    _by_key: dict[str, int] = field(default_factory=dict)

    def copy_from(self, other: "MessageLog") -> None:
        """In place, as a conversation shares the list of those that are `shown`."""
        self.shown[:] = other.shown
        vars(self).update({k: v.copy() for k, v in vars(other).items() if k != "shown"})

    def add(self, message: Message) -> None:
        seq, parent = len(self.entries), self._fork_of(message)
        if parent is None:
            parent = self.seqs[-1] if self.seqs else _ROOT
        elif isinstance(message, UserMessage):
            # A new list, as copies of this log share the old one.
            self._versions[parent] = [*self._versions.get(parent, [self._following[parent]]), seq]
        if isinstance(message, UserMessage) and message.key is not None:
            self._by_key.setdefault(message.key, seq)
        self.entries.append(message)
        self._parents.append(parent)
        self._following[parent] = message.to if isinstance(message, Switch) else seq
        kept = bisect_left(self.seqs, parent + 1)
        del self.seqs[kept:], self.shown[kept:]
        while (parent := self._following.get(parent, _ROOT)) != _ROOT:
            self.seqs.append(parent)
            self.shown.append(self.entries[parent])

    def check(self, message: Message) -> None:
        """Raises if another tab has meanwhile switched away from the turn that it names."""
        if isinstance(message, Switch):
            shown = (one for one in self.seqs if isinstance(self.entries[one], UserMessage))
            if not any(message.to in self.versions_of(one) for one in shown):
                raise ConflictError(_NOT_SHOWN)
        elif isinstance(message, UserMessage) and message.replaces is not None:
            self.said(message.replaces)

    def said(self, seq: int) -> UserMessage:
        message = self.entries[seq] if seq in self.seqs else None
        if not isinstance(message, UserMessage):
            raise ConflictError(_NOT_SHOWN)
        return message

    def turn_of(self, key: str) -> list[Message]:
        """The user's message that has this key, if any, and what has followed in its turn."""
        if key not in self._by_key:
            return []
        said, *rest = self.entries[self._by_key[key] :]
        return [said, *takewhile(lambda one: not isinstance(one, UserMessage | Switch), rest)]

    def retry(self) -> UserMessage:
        if (seq := self._last_said()) is None:
            raise ConflictError("There is no message to answer again.")
        return replace(self.said(seq), replaces=seq, key=None, time=None)

    def versions_of(self, seq: int) -> list[int]:
        """Of a `UserMessage`. A try that got no answer is no version, unless its text is new."""
        all_tries = self._versions.get(self._parents[seq], [seq])
        return [one for one in all_tries if one == seq or not self._is_void(one, all_tries)]

    def fallback(self) -> Switch | None:
        """After a retry that got no answer: the way back to the answer that it was to replace."""
        seq, last = self._last_said(), self.shown[-1] if self.shown else None
        if seq is None or not isinstance(last, Stop) or self._has_answer(seq):
            return None
        before = self.said(seq).replaces
        if before is None or not self._has_answer(before) or not self._is_same(seq, before):
            return None
        return Switch(before, "" if last.reason == "interrupted" else last.text)

    def fork_since(self, length: int) -> int | None:
        """The last `seq` that is shown as it was when there were `length` entries, if any left."""
        forks = [
            self._parents[seq]
            for seq in range(length, len(self.entries))
            if changes_version(self.entries[seq])
        ]
        return min(forks, default=None)

    def after(self, seq: int) -> list[int]:
        """Those that are shown."""
        return self.seqs[bisect_left(self.seqs, seq + 1) :]

    def replaced_writes(self) -> list[SentWrite]:
        """What was sent in the other versions of the last turn, and in the turns after them."""
        seq = self._last_said()
        others = set(self._versions.get(self._parents[seq], ()) if seq is not None else ()) - {seq}
        branches: dict[int, list[Message]] = {}
        branch_of: dict[int, int] = {}
        for one in range(min(others, default=len(self.entries)), len(self.entries)):
            message, parent = self.entries[one], self._parents[one]
            if one in others or (parent in branch_of and not isinstance(message, Switch)):
                branch_of[one] = one if isinstance(message, UserMessage) else branch_of[parent]
                branches.setdefault(branch_of[one], []).append(message)
        return [write for messages in branches.values() for write in _writes_in(messages)]

    def _fork_of(self, message: Message) -> int | None:
        if isinstance(message, Switch):
            return self._parents[message.to]
        if isinstance(message, UserMessage) and message.replaces is not None:
            return self._parents[message.replaces]
        return None

    def _last_said(self) -> int | None:
        said = (seq for seq in reversed(self.seqs) if isinstance(self.entries[seq], UserMessage))
        return next(said, None)

    def _has_answer(self, seq: int) -> bool:
        """Or a later turn, which must stay within reach."""
        while (seq := self._following.get(seq, _ROOT)) != _ROOT:
            message = self.entries[seq]
            if isinstance(message, UserMessage):
                return True
            if isinstance(message, ModelMessage) and (message.text.strip() or message.calls):
                return True
        return False

    def _is_void(self, seq: int, tries: Sequence[int]) -> bool:
        twins = [one for one in tries if one != seq and self._is_same(seq, one)]
        is_outdone = any(one > seq or self._has_answer(one) for one in twins)
        return is_outdone and not self._has_answer(seq)

    def _is_same(self, seq: int, other: int) -> bool:
        one, two = self.entries[seq], self.entries[other]
        assert isinstance(one, UserMessage) and isinstance(two, UserMessage)
        return (one.text, one.attachments) == (two.text, two.attachments)


def changes_version(message: Message) -> bool:
    is_new_version = isinstance(message, UserMessage) and message.replaces is not None
    return is_new_version or isinstance(message, Switch)


def _writes_in(messages: Sequence[Message]) -> Iterator[SentWrite]:
    for step in steps_of(messages):
        for index in sorted(step.started):
            call, outcome = step.reply.calls[index], step.outcomes.get(index)
            request = outcome.request if outcome and outcome.request else str(call)
            status = outcome.status if outcome else "unknown"
            yield SentWrite(f"{call.plugin} {call.command}", f"{request}\n[{status}]")
        for index, progress in step.progress.items():
            for one in progress:
                if one.status == "started":
                    yield SentWrite(one.command, f"{step.reply.calls[index]}: {one.label}")
        for inner in step.inner.values():
            yield from _writes_in(inner)
