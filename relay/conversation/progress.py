"""What a call with several requests had done when it was broken off."""

from collections.abc import Sequence

from relay.calls.call import Call
from relay.calls.result import UNKNOWN_ADVICE, Status
from relay.conversation.messages import Outcome, Progress
from relay.text import listed

_MOST_NAMED = 60
_HEADINGS = {
    "ok": "Done, and not to be repeated",
    "failed": "Failed",
    "unknown": "Sent, with no answer",
}


def broken_off(call: Call, progress: Sequence[Progress], reason: str) -> Outcome:
    latest = {(one.item, one.step): one for one in progress}
    labels: dict[str, list[str]] = {status: [] for status in _HEADINGS}
    for one in latest.values():
        status = "unknown" if one.status == "started" else one.status
        labels[status if status in labels else "failed"].append(one.label)
    lines = [
        f"{_HEADINGS[status]} ({len(named)}): {listed(named, _MOST_NAMED)}"
        for status, named in labels.items()
        if named
    ]
    advice = [UNKNOWN_ADVICE] if labels["unknown"] else []
    text = "\n".join([reason, *lines, *advice, "Nothing else was sent."])
    ended: Status = "unknown" if labels["unknown"] else "failed"
    return Outcome(progress[-1].index, call, ended, text, sources=progress[-1].sources)
