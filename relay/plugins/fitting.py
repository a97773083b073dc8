"""Fits a plugin's output to the budget. What does not fit stays readable as an asset."""

from dataclasses import replace

from relay.core.assets import Asset, excerpt
from relay.core.limits import size_text
from relay.core.names import clipped
from relay.core.secrets import Mask
from relay.core.text import encodable
from relay.plugins.job import Job, Output


def fitted(output: Output, job: Job, mask: Mask, most_bytes: int) -> tuple[str, list[Asset]]:
    """The text for the model, and the assets to keep."""
    # Masked before the cut, which could leave half a secret.
    text = _clean(output.text, mask)
    notes = "".join(f"\n\n{_clean(note, mask)}" for note in output.notes)
    room = max(job.budget - len(notes), job.budget // 2)
    kept = {file.id: file for file in output.files}
    if len(text) > room:
        plain = Asset(
            name="result", content_type="text/plain", data=text.encode(), source=job.plugin.source
        )
        whole = replace(output.whole or plain, text=text)
        kept[whole.id] = whole
        text = excerpt(whole, 0, room)
    if sum(asset.size for asset in kept.values()) > most_bytes:
        lost = f"\n[The rest is lost: it is over {size_text(most_bytes)} (limit `asset_bytes`).]"
        return clipped(_clean(output.text, mask), max(room - len(lost), 1)) + lost, []
    return text + notes, list(kept.values())


def _clean(text: str, mask: Mask) -> str:
    return encodable(mask(text))
