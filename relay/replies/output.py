"""What a backend got for a call, before it is cut to the budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from relay.assets import Asset
from relay.calls.form import Form
from relay.calls.result import Status


@dataclass(frozen=True)
class Output:
    status: Status
    text: str
    whole: Asset | None = None
    """The content behind `text`, kept if that has to be cut."""
    files: Sequence[Asset] = ()
    """Kept in any case."""
    notes: Sequence[str] = ()
    """They follow the text, and no cut removes them."""
    form: Form | None = None
    """What the user must answer before a `pending` call can go on."""
