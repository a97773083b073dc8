"""Runs a call as HTTP: its request, then the job or the pages that follow from it."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import urljoin

from relay.backends.backend import Backend, Plan
from relay.backends.http import styles
from relay.backends.http.reply_reader import ReplyReader
from relay.backends.http.request_builder import build_request, is_own, linked
from relay.backends.http.session_client import SessionClient
from relay.calls.request import Request
from relay.calls.result import UNKNOWN_ADVICE
from relay.limits import Limits
from relay.manifest.model import PLACEHOLDER, Pagination, Poll
from relay.names import fold
from relay.net.client import Client, retry_after
from relay.net.exchange import Deadline, Failure
from relay.net.oauth_client import OAuthClient
from relay.net.reply import Reply
from relay.replies import paging
from relay.replies.lists import as_part
from relay.replies.output import Output
from relay.replies.selection import SelectionError, holds, select
from relay.text import value_text
from relay.workers import QUICK_CHARS, computed, in_thread_of

T = TypeVar("T")
Sender = Client | OAuthClient | SessionClient
_ROOM_FOR_NOTES = 200


class HttpBackend(Backend):
    async def run(self, plan: Plan) -> Output:
        plugin, user, sessions = plan.plugin, plan.caller.user, self.resources.sessions
        if not sessions or not (auth := plugin.session_auth(plan.entry.command)):
            return await self.run_through(self.resources.client, plan)
        client = SessionClient(self.resources.client.client, auth, sessions.of(user, plugin), user)
        output = await self.run_through(client, plan)
        return replace(output, notes=[*output.notes, *client.notes])

    async def run_through(self, client: Sender, plan: Plan) -> Output:
        limits, reader = self.resources.limits, ReplyReader(plan, self.resources.mask)
        deadline = Deadline.after(plan.entry.command.timeout or limits.timeout)
        return await _Exchange(client, limits, plan, deadline, reader).run()


@dataclass(frozen=True)
class _Exchange:
    client: Sender
    limits: Limits
    plan: Plan
    deadline: Deadline
    reader: ReplyReader

    async def run(self) -> Output:
        command = self.plan.entry.command
        reply = await self._send(self.plan.request)
        if isinstance(reply, Failure):
            if reply.cut is None:
                return self.reader.unanswered(reply)
            return await self._computed(reply.cut, self.reader.partial, reply, reply.cut)
        value = await self._computed(reply, self.reader.value, reply)
        if command.poll and reply.ok:
            return await self._poll(command.poll, reply, value)
        if not self.reader.failed(reply, value):
            if self.plan.wants_all and (command.pagination or "link" in reply.headers):
                return await self._all_pages(reply, value)
            if command.pagination:
                return await self._pages(command.pagination, reply, value)
        return await self._computed(reply, self.reader.output, reply, value)

    async def _poll(self, rules: Poll, reply: Reply, value: Any) -> Output:
        def ended() -> bool:
            if self.reader.failed(reply, value):
                return True
            # The first 202 need not have the fields that `until` asks about.
            unlooked = reply is accepted and reply.status == 202
            return not unlooked and (
                holds(rules.until, value) if rules.until else reply.status != 202
            )

        accepted, url, wait = reply, self._job_url(rules, reply, value), 0.05
        while not ended():
            wait = retry_after(reply.headers) or min(wait * 2, rules.interval)
            if url is None:
                return self._unfinished(accepted, "the reply does not say where the job is")
            if wait >= self.deadline.left:
                waited = f"it had not ended after {self.deadline.seconds:g} s (limit `timeout`)"
                return self._unfinished(accepted, waited, reply)
            await asyncio.sleep(wait)
            headers = {k: v for k, v in self.plan.request.headers.items() if k != "Content-Type"}
            look = replace(
                self.plan.request, effect="read", method="GET", url=url, headers=headers, body=b""
            )
            answer = await self._send(look)
            if isinstance(answer, Failure) or not answer.ok:
                return self._unfinished(accepted, f"asking after it failed ({_reason(answer)})")
            reply, value = answer, await self._computed(answer, self.reader.value, answer)
        return await self._computed(reply, self.reader.output, reply, value)

    def _job_url(self, rules: Poll, reply: Reply, value: Any) -> str | None:
        def segment(expression: str) -> str:
            found = select(expression, value)
            if found in (None, "", ".", ".."):
                raise SelectionError
            return styles.escape(value_text(found))

        try:
            if rules.endpoint:
                path = PLACEHOLDER.sub(lambda match: segment(match[1]), rules.endpoint)
                return f"{self.plan.plugin.base_url(self.plan.entry.command)}/{path.lstrip('/')}"
            url = urljoin(reply.url, reply.headers["location"])
        except (SelectionError, KeyError, ValueError):
            return None
        return url if is_own(url, self.plan.request) else None

    def _unfinished(self, accepted: Reply, why: str, latest: Reply | None = None) -> Output:
        shown = self.reader.plainly(latest if latest and latest.body else accepted)
        notes = self.reader.headers(accepted)
        text = f"The job was accepted, but {why}."
        if self.plan.request.effect == "read":
            return Output("failed", f"{text}\n{shown}".strip(), notes=notes)
        return Output("unknown", f"{text} {UNKNOWN_ADVICE}\n{shown}".strip(), notes=notes)

    async def _pages(self, rules: Pagination, reply: Reply, value: Any) -> Output:
        plan = self.plan
        if not (page := self._read_page(plan.values, reply, value, None)):
            return await self._computed(reply, self.reader.output, reply, value)
        items, total, following = page.items, page.total, page.next
        output = await self._computed(reply, self.reader.success, reply, items)
        size, notes = len(items), self.reader.headers(reply)
        one_page = fold(rules.size) in map(fold, plan.call.arguments)
        room = plan.budget - _ROOM_FOR_NOTES - sum(map(len, notes))
        for _ in range(0 if one_page else self.limits.pages - 1):
            if not following or len(output.text) > room:
                break
            more = await self.page(following, size)
            if isinstance(more, str):
                notes.append(f"The next page could not be read ({more}).")
                break
            if more.items and more.items == page.items:
                notes.append("The API gave the same page again, so there may be more than this.")
                return as_part(replace(output, notes=[*output.notes, *notes]), len(items), total)
            longer = await self._computed(reply, self.reader.success, reply, items + more.items)
            # A page that does not fit is left for the next call, so there is one way to go on.
            if len(longer.text) > room:
                break
            page, output, items, following = more, longer, items + more.items, more.next
        output = replace(output, notes=[*output.notes, *notes])
        if not items and not following:
            return output
        return self.reader.with_progress(output, reply, len(items), total, following)

    async def _all_pages(self, reply: Reply, value: Any) -> Output:
        if not (page := self._read_page(self.plan.values, reply, value, None)):
            return await self._computed(reply, self.reader.output, reply, value)
        items, total, size = [*page.items], page.total, len(page.items)
        count, room, why = 1, self.limits.reply_bytes - page.size, ""
        while page.next and not why:
            if count >= self.limits.list_pages or room <= 0:
                why = f"It ends at the limit `{'list_pages' if room > 0 else 'reply_bytes'}`."
                break
            # Each page has the whole time limit, as their number is bounded.
            exchange = replace(self, deadline=Deadline.after(self.deadline.seconds))
            more = await exchange.page(page.next, size)
            if isinstance(more, str):
                why = f"The next page could not be read ({more})."
            elif more.items and more.items == page.items:
                why = "The API gave the same page again."
            else:
                items += more.items
                page, count, room = more, count + 1, room - more.size
        output = await in_thread_of(self.plan.caller.user, self.reader.success, reply, items)
        if why or paging.is_part(self.plan.entry, self.plan.call, reply, len(items), total):
            return as_part(output, len(items), total, why)
        return output

    def _read_page(
        self, values: Mapping[str, Any], reply: Reply, body: Any, size: int | None
    ) -> paging.Page | None:
        return paging.read_page(self.plan.entry, values, self.reader.own_url, reply, body, size)

    async def page(self, following: paging.Next, size: int) -> paging.Page | str:
        """The page, or why there is none."""
        values = {**self.plan.values, **following.arguments}
        answer = await self._send(self._page_request(following, values))
        if isinstance(answer, Reply):
            body = await self._computed(answer, self.reader.value, answer)
            if errors := self.reader.errors(answer, body):
                return f"it has errors: {errors}"
            if not self.reader.failed(answer, body):
                return self._read_page(values, answer, body, size) or "it has no list"
        return _reason(answer)

    def _page_request(self, following: paging.Next, values: dict[str, Any]) -> Request:
        if following.url is None:
            return build_request(self.plan.plugin, self.plan.entry.command, values)
        return linked(self.plan.request, following.url)

    async def _send(self, request: Request) -> Reply | Failure:
        return await self.client.send(self.plan.plugin, request, self.deadline)

    async def _computed(self, reply: Reply, work: Callable[..., T], *arguments: Any) -> T:
        is_heavy = len(reply.body) > QUICK_CHARS or "html" in reply.media_type
        return await computed(self.plan.caller.user, is_heavy, work, *arguments)


def _reason(answer: Reply | Failure) -> str:
    return answer.reason.rstrip(".") if isinstance(answer, Failure) else answer.status_line
