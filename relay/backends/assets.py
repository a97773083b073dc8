"""The backend of `!assets`, which reads, searches and selects from what was kept of a reply."""

import re
from dataclasses import replace

from relay.assets import Asset, id_of
from relay.backends.backend import Backend, Plan
from relay.net.masking import Mask
from relay.replies.list_paths import lists_in
from relay.replies.lists import extent_of, json_asset, records_in
from relay.replies.output import Output
from relay.replies.selection import SelectionError, select
from relay.replies.truncation import excerpt, text_of
from relay.text import clipped
from relay.workers import in_thread_of

_AROUND = 150


class AssetsBackend(Backend):
    is_outside = False

    async def run(self, plan: Plan) -> Output:
        asset = await self.resources.assets.get(plan.caller.user, id_of(plan.values["id"]))
        if asset is None:
            return Output(
                "invalid", f"There is no asset `{clipped(plan.values['id'])}`; it may have expired."
            )
        if asset.text is None:
            return Output("ok", f"{asset} is binary. It can only be passed to a `file` argument.")
        resources, user = self.resources, plan.caller.user
        if plan.entry.name == "read":
            return await in_thread_of(user, _read, asset, plan, resources.mask)
        if plan.entry.name == "select":
            return await in_thread_of(user, selected, asset, plan.values["path"])
        if asset.is_unrendered:
            # A search needs all of the text, which is kept for the next one.
            asset = replace(asset, text=await in_thread_of(user, text_of, asset, resources.mask))
            if asset.size <= resources.limits.asset_bytes:
                await resources.assets.put(user, asset, resources.limits.asset_bytes)
        return await in_thread_of(user, _search, asset, plan)


def _read(asset: Asset, plan: Plan, mask: Mask) -> Output:
    start = plan.values.get("from", 0)
    text = text_of(asset, mask, start + 2 * plan.budget)
    if start >= len(text):
        return Output("ok", f"It ends at character {len(text):,}.", asset)
    return Output("ok", excerpt(asset, start, plan.budget, text), asset)


def _search(asset: Asset, plan: Plan) -> Output:
    """Passages with the whole query, or else with any of its words."""
    text, query = asset.text or "", plan.values["query"]
    pattern = re.compile(re.escape(query), re.IGNORECASE)
    if not pattern.search(text) and (words := re.findall(r"\w{3,}", query)):
        pattern = re.compile("|".join(words[:12]), re.IGNORECASE)
    passages: list[str] = []
    room, end = plan.budget - 100, 0
    while match := pattern.search(text, end):
        start = max(match.start() - _AROUND, end)
        start = text.rfind("\n", start, match.start()) + 1 or start
        end = text.find("\n", match.end(), match.end() + _AROUND) + 1 or match.end() + _AROUND
        passage = f"from={start}: {text[start:end].strip()}"
        room -= len(passage) + 1
        if room < 0 and passages:
            passages.append(f"[There are more matches, from={start} on.]")
            break
        passages.append(passage)
    return Output("ok", "\n".join(passages) or "Nothing in it matches.", asset)


def selected(asset: Asset, path: str) -> Output:
    try:
        value = select(path, asset.json(lists_in(path)))
    except SelectionError as error:
        return Output("invalid", f"`path` {error}.", asset)
    except ValueError as error:
        return Output("invalid", f"{asset} {error}; use `search` or `read`.")
    chosen = json_asset(value, asset)
    text = "\n".join(filter(None, (extent_of(asset), chosen.text)))
    return Output("ok", text, chosen, items=records_in(value))
