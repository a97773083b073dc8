"""The entries of a conversation. The list only grows: it is the state and the audit trail."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from relay.assets import Label, Provenance
from relay.calls.allow_list import AllowList
from relay.calls.call import Call, ToolCall
from relay.calls.form import AnswerError, Form
from relay.calls.request import Permission
from relay.calls.result import Result, Status
from relay.calls.summary import CallSummary
from relay.documents.table import ResultTable
from relay.manifest.effects import Effect
from relay.models.chunks import Usage

StopReason = Literal[
    "step_limit",
    "repeating",
    "cut_off",
    "context_full",
    "model_error",
    "interrupted",
    "empty_reply",
]


@dataclass(frozen=True, kw_only=True)
class Message:
    time: datetime | None = None
    """Set when it is appended."""


@dataclass(frozen=True)
class Allowance:
    """What an assistant hands on when it asks another."""

    steps: int
    chain: tuple[str, ...]
    """Those who are waiting for the answer."""
    id: str = ""
    """Stored before another relay is asked, so that a crash does not make it begin again."""
    sources: tuple[Provenance, ...] = ()
    """The plugins whose results the asker holds, if it is on another relay."""


@dataclass(frozen=True)
class Trigger:
    """What began a routine's run. It is stored, so the run keeps the rights that it began with."""

    routine: str
    allowed: AllowList
    body: str = ""
    """The start of a webhook's body. It is outside data, and no word of the user's."""


@dataclass(frozen=True)
class UserMessage(Message):
    text: str
    zone: str
    offered: str = ""
    """Commands that suit it and are not in the prompt. Stored, so that the prefix holds."""
    attachments: tuple[Label, ...] = ()
    parts: tuple[dict[str, Any], ...] = ()
    """Images and the like from an OpenAI client, passed on as they came."""
    relayed: Allowance | None = None
    """An assistant wrote this, and not the user."""
    replaces: int | None = None
    """The `seq` of the message of which this is a new version."""
    trigger: Trigger | None = None
    """A routine sent this, and nobody is watching."""
    key: str | None = None
    """The sender's own name for it, by which a repeated request is known."""


@dataclass(frozen=True)
class ModelMessage(Message):
    """What the model said and the calls that it made. They are stored before any of them runs."""

    text: str
    calls: tuple[Call, ...] = ()
    cut_off: bool = False
    direct: bool = False
    """The user typed these calls, and no model took part."""
    handed: tuple[ToolCall, ...] = ()
    """Calls to a client's own tools. The turn ends with them, once `calls` have run."""
    sources: tuple[Provenance, ...] = ()
    """Plugins whose results lay behind it, where those results are no longer at hand."""
    model: str | None = None
    """The name of the model that wrote it."""
    usage: Usage | None = None
    reasoning: str = ""
    provider_state: dict[str, Any] | None = None
    tail: str = ""
    """If it was `cut_off`: the white space at its end, which `text` leaves out."""
    joint: str | None = None
    """If it goes on with a reply that was cut off: what stands between the two texts."""


@dataclass(frozen=True)
class Returned(Message):
    """The result of a client's own tool."""

    id: str
    text: str


@dataclass(frozen=True)
class Correction:
    """What a decision's `changes` made of call number `index`."""

    index: int
    changed: tuple[str, ...]
    arguments: str
    """All of them, as JSON text, since a database would round their numbers."""
    digest: str
    """Of the request that the decision allows. Empty if that request must be asked about."""


@dataclass(frozen=True)
class Decision(Message):
    approval: str
    approve: bool
    reason: str = ""
    always: bool = False
    answers: dict[str, Any] | None = None
    """The values for an approval's `form`."""
    skip: tuple[int, ...] = ()
    """The positions of the `rows` that the user unticked, from 0."""
    changes: dict[str, Any] | None = None
    """New values by argument, where None leaves one out. For several rows, those by position."""
    corrections: tuple[Correction, ...] = ()
    """Set by Relay, once it has checked the `changes`."""


@dataclass(frozen=True)
class Row:
    """One of the requests that an approval is for."""

    index: int
    """The call that makes it."""
    key: str
    """Empty, unless that call makes several requests."""
    label: str
    request: str
    digest: str
    summary: CallSummary | None = None
    correctable: bool = False


@dataclass(frozen=True)
class Approval(Message):
    """A question to the user about call number `index` of the last `ModelMessage`."""

    id: str
    index: int
    call: Call
    effect: Effect
    request: str
    digest: str
    concern: str | None = None
    grants: tuple[Permission, ...] = ()
    """What `always` would allow. Empty if it can only be allowed once."""
    form: Form | None = None
    """Set if the call was sent, and its server asks this before it goes on."""
    rows: tuple[Row, ...] = ()
    """If there are several, `request` lists them all, and each can be left out."""
    sent_before: tuple[str, ...] = ()
    """What another version of this turn sent with the same command."""
    summary: CallSummary | None = None
    """The call in words. None for several calls, and in approvals from older relays."""
    correctable: bool = False
    """Whether its call takes `changes`. In a list of calls, each row says that."""
    needs_person: bool = False
    """A yes to everything does not answer it: it is in a routine's run, or makes a routine."""

    def covers(self, index: int, digest: str) -> bool:
        if self.rows:
            return any((row.index, row.key, row.digest) == (index, "", digest) for row in self.rows)
        return self.digest == digest

    def answer(self, answers: Mapping[str, Any]) -> Decision:
        return Decision(self.id, approve=True, answers=dict(answers))

    def allow(
        self,
        *,
        always: bool = False,
        skip: Iterable[int] = (),
        changes: Mapping[str, Any] | Mapping[int, Mapping[str, Any]] | None = None,
    ) -> Decision:
        changed = {str(key): value for key, value in changes.items()} if changes else None
        return Decision(self.id, approve=True, always=always, skip=tuple(skip), changes=changed)

    def decline(self, reason: str = "") -> Decision:
        return Decision(self.id, approve=False, reason=reason)

    def changes_by_call(self, decision: Decision) -> dict[int, dict[str, Any]]:
        if not decision.changes:
            return {}
        if self.correctable:
            return {self.index: decision.changes}
        rows = {
            str(position): row.index
            for position, row in enumerate(self.rows)
            if row.correctable and position not in decision.skip
        }
        if not all(key in rows and isinstance(one, dict) for key, one in decision.changes.items()):
            raise AnswerError(
                "`changes` need an approval that is `correctable`, "
                "or must be given by the position of a `correctable` row that is not skipped."
            )
        return {rows[key]: one for key, one in decision.changes.items() if one}

    def checked(self, decision: Decision) -> Decision:
        """With its answers completed. A mere yes, which a program may give, answers no form."""
        if not all(0 <= position < len(self.rows) for position in decision.skip):
            rows = f"{len(self.rows)} rows"
            raise AnswerError(f"`skip` takes positions from 0, and this approval has {rows}.")
        if decision.changes and not decision.approve:
            raise AnswerError("`changes` go only with a yes.")
        if not self.form and decision.answers is not None:
            raise AnswerError("This approval has no form; send the decision without `answers`.")
        if not self.form or not decision.approve:
            return replace(decision, answers=None)
        if decision.answers is None:
            raise AnswerError("This is a server's question, so it needs answers and not a yes.")
        return replace(decision, answers=self.form.completed(decision.answers))


@dataclass(frozen=True)
class Started(Message):
    """Appended before an approved request is sent, so that it is sent at most once."""

    index: int


@dataclass(frozen=True)
class Progress(Message):
    """News of one request of a call that makes several. `started` comes before a write is sent."""

    index: int
    item: int
    step: int
    items: int
    """How many items the call has."""
    label: str
    status: Status | Literal["started"]
    text: str = ""
    replies: str = ""
    """The id of the asset with the item's replies so far, if a later step may need them."""
    sources: tuple[Provenance, ...] = ()
    command: str = ""
    """The plugin and the command of the request."""


@dataclass(frozen=True)
class Outcome(Message):
    index: int
    call: Call
    status: Status
    text: str
    request: str | None = None
    seconds: float = 0
    repeat: bool = False
    assets: tuple[Label, ...] = ()
    sources: tuple[Provenance, ...] = ()
    table: ResultTable | None = None
    """For people. The model reads only `text`."""

    @property
    def result(self) -> Result:
        return Result(self.call, self.status, self.text)


@dataclass(frozen=True)
class Compaction(Message):
    """The model now sees no message before position `first`, and no result before `results`."""

    first: int
    results: int


@dataclass(frozen=True)
class Stop(Message):
    reason: StopReason
    text: str
    http_status: int | None = None
    """The HTTP status with which the model's server refused."""


@dataclass(frozen=True)
class Resume(Message):
    """The user asked to go on after a `Stop`."""

    retry: bool = False
    """Only in conversations from before turns had versions: it replaced the last answer."""


@dataclass(frozen=True)
class Switch(Message):
    """From here on, another version of a turn is shown, with all that followed that version."""

    to: int
    """The `seq` of that version's `UserMessage`."""
    reason: str = ""
    """Why a retry gave no answer, if that is why."""


@dataclass(frozen=True)
class Nested(Message):
    """A message of the assistant that call number `index` of the last `ModelMessage` asked."""

    index: int
    message: Message


def innermost(message: Message) -> Message:
    return innermost(message.message) if isinstance(message, Nested) else message


def stamped(message: Message, time: datetime) -> Message:
    if isinstance(message, Nested):
        return Nested(message.index, stamped(message.message, time), time=time)
    return replace(message, time=time)


KINDS: dict[str, type[Message]] = {
    "user": UserMessage,
    "model": ModelMessage,
    "returned": Returned,
    "approval": Approval,
    "decision": Decision,
    "started": Started,
    "progress": Progress,
    "outcome": Outcome,
    "compaction": Compaction,
    "stop": Stop,
    "resume": Resume,
    "switch": Switch,
    "nested": Nested,
}
"""The names under which they are stored and served. These, and the fields' names, never change."""
