"""The backend of `!assets`, which reads, searches and selects from what was kept of a reply."""

import re

from relay.assets import Asset, id_of
from relay.backends.backend import Backend, Plan
from relay.replies.list_paths import lists_in
from relay.replies.lists import extent_of, json_asset, records_in
from relay.replies.output import Output
from relay.replies.selection import SelectionError, select
from relay.replies.truncation import excerpt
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
        work = {"read": _read, "search": _search, "select": _select}[plan.entry.name]
        return await in_thread_of(plan.caller.user, work, asset, plan)


def _read(asset: Asset, plan: Plan) -> Output:
    start, length = plan.values.get("from", 0), len(asset.text or "")
    text = (
        excerpt(asset, start, plan.budget)
        if start < length
        else f"It ends at character {length:,}."
    )
    return Output("ok", text, asset)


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


def _select(asset: Asset, plan: Plan) -> Output:
    return selected(asset, plan.values["path"])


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
