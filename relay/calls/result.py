"""What came of a call."""

from dataclasses import dataclass, field
from typing import Literal

from relay.assets import Asset, Provenance
from relay.calls.call import Call
from relay.calls.form import Form
from relay.calls.request import Request

Status = Literal["ok", "invalid", "failed", "pending", "denied", "unknown"]
PENDING = "Not sent: this call needs the user's approval."
DECLINED = "The user declined this call, so nothing was sent."
UNKNOWN_ADVICE = "It may or may not have taken effect. Do not repeat it; check, or tell the user."
LOST = f"The relay was stopped while it was sending this. {UNKNOWN_ADVICE}"


@dataclass(frozen=True)
class Result:
    call: Call
    status: Status
    text: str
    """What the model reads."""
    request: Request | None = None
    assets: tuple[Asset, ...] = ()
    """What was kept of the reply."""
    sources: tuple[Provenance, ...] = ()
    """The plugins whose data may be in `text`."""
    form: Form | None = None
    """The question of an MCP server, for which a turn pauses."""
    is_empty: bool = False
    """The reply had nothing to read, whatever `text` says about that."""
    records: Asset | None = field(default=None, repr=False, compare=False)
    """The data behind `text`, if it holds a list of objects."""


def without_usage(text: str) -> str:
    """The problems of an `invalid` result, without the usage line that follows them."""
    return text.partition("\nUsage: ")[0]
