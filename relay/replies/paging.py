"""Which page comes next, and how a model is told of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, unquote, urljoin, urlsplit

from relay.calls.call import Call
from relay.calls.coercion import coerce
from relay.manifest.catalog import CatalogEntry
from relay.manifest.model import Pagination
from relay.names import fold
from relay.net.reply import Reply
from relay.replies.hiding import without
from relay.replies.selection import found

_LINK = re.compile(r"""<([^<>]*)>((?:"(?:[^"\\]|\\.)*+"|[^<])*+)""")
_LINK_PARAMETER = re.compile(r"""([\w*-]++)\s*+(?:=\s*+("(?:[^"\\]|\\.)*+"|[^;,]*+))?""")


@dataclass(frozen=True)
class Next:
    arguments: Mapping[str, Any]
    """Those that change. Empty if only `url` leads there."""
    url: str | None = None


@dataclass(frozen=True)
class Page:
    items: list[Any]
    total: int | None
    next: Next | None
    size: int
    """Of its reply, in bytes."""


def read_page(
    entry: CatalogEntry,
    values: Mapping[str, Any],
    own_url: str,
    reply: Reply,
    body: Any,
    size: int | None,
) -> Page | None:
    """None if the reply holds no list. `size` is that of a full page, once one has been seen."""
    rules = entry.command.pagination or Pagination()
    # Hidden first, since a path to hide may begin above the list.
    visible = without(entry.command.response.hide, body)
    items = found(rules.items, visible) if rules.items else body
    if items is None and size is not None and "xml" in reply.media_type:
        items = []  # XML has no way to write an empty list.
    if not isinstance(items, list):
        return None
    total = _count(found(rules.total, body)) if rules.total else stated_total(reply)
    pointer = found(rules.next, body)
    following: Next | None = None
    if rules.type == "link":
        following = by_link(entry, own_url, reply, str(pointer or "") if rules.next else None)
    elif rules.type == "cursor":
        parameter = entry.parameter(rules.argument)
        following = (
            Next({parameter.name: coerce(str(pointer), parameter.shape)}) if pointer else None
        )
    elif items and (pointer if rules.next else len(items) >= (size or 0)):
        name = entry.parameter(rules.argument).name
        if rules.type == "page":
            position = int(values.get(name, rules.first)) + 1
            before = (position - rules.first) * len(items)
        else:
            position = before = int(values.get(name, 0)) + len(items)
        following = Next({name: position}) if pointer or total is None or before < total else None
    return Page(items, total, following, len(reply.body))


def stated_total(reply: Reply) -> int | None:
    return _count(reply.headers.get("x-total-count"))


def by_link(
    entry: CatalogEntry, own_url: str, reply: Reply, address: str | None = None
) -> Next | None:
    """`own_url` is where the call's arguments alone lead."""
    if address is None:
        address = _linked(reply, "next")
    if not address:
        return None
    try:
        url = urljoin(reply.url, address)
        own, target = urlsplit(own_url), urlsplit(url)
        now, then = (parse_qs(one.query, keep_blank_values=True) for one in (own, target))
    except ValueError:
        return None
    auth = entry.manifest.auth
    changed = {
        name: then.get(name, [])
        for name in then | now
        if then.get(name) != now.get(name) and not (auth and name in auth.names_in("query"))
    }
    declared = {p.argument.wire_name: p for p in entry.parameters.values()}
    # Behind a proxy, an API often links to itself under another name, and that path says nothing.
    has_moved = target.netloc == own.netloc and unquote(target.path) != unquote(own.path)
    if has_moved or any(name not in declared or len(changed[name]) != 1 for name in changed):
        return Next({}, url)
    known = ((declared[name], value) for name, [value] in changed.items())
    return Next({parameter.name: coerce(value, parameter.shape) for parameter, value in known}, url)


def _linked(reply: Reply, relation: str) -> str:
    for link, parameters in _LINK.findall(reply.headers.get("link", "")):
        for name, value in _LINK_PARAMETER.findall(parameters.lower()):
            if name == "rel" and relation in value.strip('"').split():
                return str(link)
    return ""


def is_part(
    entry: CatalogEntry, call: Call, first: Reply, count: int | None, total: int | None
) -> bool:
    """Whether items are missing from pages that were read from `first` to the last."""
    if total is not None and count is not None:
        return count < total
    rules = entry.command.pagination or Pagination()
    start = {"page": rules.first, "offset": 0}.get(rules.type)
    given = (value for name, value in call.arguments.items() if fold(name) == fold(rules.argument))
    return next(given, start) != start or bool(_linked(first, "prev"))


def progress(shown: int | None, total: int | None, more: Call | None) -> str:
    if more is None and shown == total:
        return "This is the only item." if shown == 1 else f"These are all {shown:,} items."
    amount = {None: "This is one page", 1: "This is 1 item"}.get(
        shown
    ) or f"These are {shown:,} items"
    amount += f" of {total:,} in all" if total is not None else ""
    return f"{amount}. For more: {more}" if more else f"{amount}. There are no more pages."


def _count(value: Any) -> int | None:
    return int(value) if re.fullmatch(r"[0-9]{1,15}", str(value)) else None
