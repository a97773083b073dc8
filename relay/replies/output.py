"""What a backend got for a call, before it is cut to the budget."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from relay.assets import Asset, Provenance
from relay.calls.form import Form
from relay.calls.request import Request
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
    request: Request | None = None
    """What was sent or is `pending`, where that is not the plan's own request."""
    sources: Sequence[Provenance] = ()
    """Other plugins whose data may be in it."""
    items: int = 0
    """The length of the list in `whole`."""
    errors: str | None = None
    """What a reply that is `ok` reports beside its data. The notes say so too."""
    is_empty: bool = False
    """The reply had nothing to read, whatever `text` says about that."""

    @property
    def value(self) -> Any:
        """What `text` shows, as data. None if there was no content."""
        if self.whole and self.whole.content_type != "text/plain":
            with suppress(ValueError):
                return self.whole.json()
        return self.whole.text if self.whole else None
