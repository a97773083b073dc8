"""What is left of a result once a conversation needs its room."""

from dataclasses import replace

from relay.assets import Asset
from relay.conversation.messages import Outcome
from relay.manifest.model import RESERVED_NAMES
from relay.text import clipped, one_line

_WORTH_SHRINKING = 300
_LINE_CHARS = 100


def left_out(outcome: Outcome) -> Outcome:
    return replace(outcome, text="(Left out to save room.)", assets=())


def shrunk(outcome: Outcome) -> Outcome:
    if len(outcome.text) < _WORTH_SHRINKING:
        return replace(outcome, assets=())
    # At a space, since a model would copy half an id or address as if it were whole.
    start = one_line(outcome.text[:_LINE_CHARS].rpartition(" ")[0])
    asset = asset_of(outcome)
    rest = f"Read it: !assets read id={asset.id}" if asset else "The rest is left out."
    return replace(outcome, text=f"{start} … [Shortened to save room. {rest}]".strip(), assets=())


def asset_of(outcome: Outcome) -> Asset | None:
    """The result's text, unless reading it from an asset would change how far it is trusted.

    An asset has one source. And the addresses in what is read count as an API's word, which those
    in a failure or in a model's own selection do not.
    """
    call, text = outcome.call, outcome.text
    is_selected = call.plugin in RESERVED_NAMES and "path" in call.arguments
    is_faithful = outcome.status == "ok" and len(outcome.sources) == 1 and not is_selected
    if not is_faithful or len(text) < _WORTH_SHRINKING:
        return None
    return Asset(
        name="earlier-result",
        content_type="text/plain",
        data=text.encode(errors="replace"),
        text=text,
        description=f"From {clipped(str(call), 200)}",
        source=outcome.sources[0],
    )
