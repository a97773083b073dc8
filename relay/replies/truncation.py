"""Cuts a reply to the budget. What does not fit stays readable as an asset."""

from dataclasses import replace

from relay.assets import Asset, Provenance
from relay.documents.formats import stated_format
from relay.limits import size_text
from relay.net.masking import Mask
from relay.replies.compact import render
from relay.replies.lists import FEWEST_KEPT
from relay.replies.output import Output
from relay.text import clipped, encodable, read_json

_HANDLE_CHARS = 30


def truncate(
    output: Output, budget: int, source: Provenance, mask: Mask, most_bytes: int
) -> tuple[str, list[Asset]]:
    """The text for the model, and the assets to keep."""
    # Masked before the cut, which could leave half a secret.
    text = _clean(output.text, mask)
    notes = "".join(f"\n\n{_clean(note, mask)}" for note in output.notes)
    room = max(budget - len(notes), budget // 2)
    kept = {file.id: file for file in output.files}
    listed = output.whole if output.items >= FEWEST_KEPT else None
    if listed and listed.id not in kept and len(text) + _HANDLE_CHARS <= room:
        # So that the list can be counted, or passed on, without being copied.
        kept[listed.id] = listed
        notes = f"\n\nKept as {listed.handle}.{notes}"
    elif listed and listed.id not in kept:
        room = min(room, len(text) - 1)
    if len(text) > room and output.whole and output.whole.is_unrendered:
        kept[output.whole.id] = output.whole
        text = excerpt(output.whole, 0, room, text)
    elif len(text) > room:
        plain = Asset(name="result", content_type="text/plain", data=text.encode(), source=source)
        whole = replace(output.whole or plain, text=text)
        kept[whole.id] = whole
        text = excerpt(whole, 0, room)
    if sum(asset.size for asset in kept.values()) > most_bytes:
        lost = f"\n[The rest is lost: it is over {size_text(most_bytes)} (limit `asset_bytes`).]"
        return clipped(_clean(output.text, mask), max(room - len(lost), 1)) + lost + notes, []
    return text + notes, list(kept.values())


def _clean(text: str, mask: Mask) -> str:
    return encodable(mask(text))


def text_of(asset: Asset, mask: Mask, enough: int | None = None) -> str:
    """Its text. Of an unrendered asset, that may be only the first `enough` characters or so."""
    if not asset.is_unrendered:
        return asset.text or ""
    return _clean(render(read_json(asset.data.decode()), enough), mask)


def excerpt(asset: Asset, start: int, budget: int, rendered: str = "") -> str:
    """Its text from `start`, and how to read on. `rendered` stands in for an unrendered text."""
    text = asset.text or rendered
    length = size_text(len(asset.data)) if asset.is_unrendered else f"{len(text):,}"
    is_data = "json" in asset.content_type or stated_format(asset.content_type, asset.name)

    def notice(end: int) -> str:
        where = f"Cut at character {end:,} of {length}, kept as {asset.handle}."
        ways = f"Read on: !assets read id={asset.id} from={end}"
        if not start and budget > 600:
            ways += f'\nOr search: !assets search id={asset.id} query="…"'
            if is_data:
                ways += f'\nOr use JMESPath: !assets select id={asset.id} path="…"'
        return f"\n[{where}]\n{ways}"

    if len(text) - start <= budget:
        return text[start:]
    end = start + max(budget - len(notice(len(text))), 1)
    # At the end of a line, unless that would waste much of the room.
    end = text.rfind("\n", start + (end - start) * 3 // 4, end) + 1 or end
    return text[start:end].removesuffix("\n") + notice(end)
