"""Says what a reply means for the call that caused it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from relay.assets import Asset
from relay.backends.backend import Plan
from relay.backends.http import graphql
from relay.calls.call import Call
from relay.calls.result import UNKNOWN_ADVICE
from relay.names import fold
from relay.net.client import retry_after
from relay.net.exchange import Failure
from relay.net.masking import Mask
from relay.net.reply import Reply, status_line
from relay.replies import paging
from relay.replies.compact import render
from relay.replies.content import NotJson, Shown, show_json, show_other, value_of
from relay.replies.document import DocumentReply
from relay.replies.headers import header_notes
from relay.replies.hiding import without
from relay.replies.lists import as_part
from relay.replies.output import Output
from relay.replies.page_links import PageLink
from relay.replies.selection import holds
from relay.replies.streams import whole_part
from relay.text import clipped

_FILE_TYPES = ("image/", "text/csv", "text/calendar")


@dataclass(frozen=True)
class ReplyReader:
    plan: Plan
    mask: Mask

    def value(self, reply: Reply) -> Any:
        command = self.plan.entry.command
        rules = command.response
        shaped = rules.select or rules.hide or rules.error or rules.failed or self.plan.lists
        if rules.keep and not shaped:
            return NotJson  # A file is kept byte for byte, even if it is JSON.
        expected = bool(shaped or rules.format or command.pagination or command.poll)
        if not expected and reply.media_type == "text/plain":
            return NotJson
        if document := self._document(reply):
            return document.value() if expected or not document.is_file else NotJson
        return value_of(reply, self.mask, expected=expected)

    def failed(self, reply: Reply, value: Any) -> bool:
        condition = self.plan.entry.command.response.failed
        if not reply.ok or (self._has_errors(value) and not graphql.has_data(value)):
            return True
        return bool(condition and value is not NotJson and holds(condition, value))

    def errors(self, reply: Reply, value: Any) -> str | None:
        """Those that GraphQL reports beside its data."""
        if not reply.ok or not self._has_errors(value):
            return None
        errors = without(self.plan.entry.command.response.hide, value).get("errors")
        text = render(errors) if errors else "They are hidden."
        return clipped(self.mask(text), self.plan.budget // 4)

    def _has_errors(self, value: Any) -> bool:
        return graphql.has_errors(self.plan.entry.command, self.plan.request.url, value)

    def _document(self, reply: Reply) -> DocumentReply | None:
        plan = self.plan
        return DocumentReply.of(reply, plan.entry.command, self.mask, plan.caller.now, plan.lists)

    def output(self, reply: Reply, value: Any) -> Output:
        if self.failed(reply, value):
            head = "The API reports a failure" if reply.ok else reply.status_line
            return self.failure(reply, value, head)
        output = self.success(reply, value)
        notes = [*self.headers(reply), *output.notes]
        if reply.status == 202 and not self.plan.entry.command.poll:
            notes.append("HTTP 202: the work was accepted, but may not have finished or succeeded.")
        # Even where the manifest says nothing of pages, a missing one must not go unsaid.
        output = replace(output, notes=notes)
        if value is NotJson or self._document(reply):
            output = _with_download(output, reply)
        if self.plan.request.effect != "read" or "link" not in reply.headers:
            return output
        if not (more := paging.by_link(self.plan.entry, self.own_url, reply)):
            return output
        count = len(value) if isinstance(value, list) else None
        return self.with_progress(output, reply, count, paging.stated_total(reply), more)

    @cached_property
    def own_url(self) -> str:
        """Where the call's arguments lead. `!assets next` sends it to another address."""
        plan = self.plan
        return plan.backend.plan(plan.plugin, plan.entry, plan.values).url

    def with_progress(
        self,
        output: Output,
        first: Reply,
        count: int | None,
        total: int | None,
        following: paging.Next | None,
    ) -> Output:
        call, more, files = self.plan.call, None, output.files
        if following and self.plan.within:
            more = self._whole_list()
        elif following and following.arguments:
            more = Call(call.plugin, call.command, {**call.arguments, **following.arguments})
        elif following and following.url:
            link = PageLink(call, self.mask(following.url)).asset(self.plan.plugin.source)
            more, files = Call("assets", "next", {"id": link.id}), [*files, link]
        notes = [*output.notes, paging.progress(count, total, more)]
        output = replace(output, files=files, notes=notes)
        has_more = following or self.plan.request.url != self.own_url
        if has_more or paging.is_part(self.plan.entry, call, first, count, total):
            return as_part(output, count, total, f"For all of it: {self._whole_list()}")
        return output

    def _whole_list(self) -> Call:
        call, rules = self.plan.within or self.plan.call, self.plan.entry.command.pagination
        position = fold(rules.argument) if rules else ""
        arguments = {k: v for k, v in call.arguments.items() if fold(k) != position}
        return Call("commands", "all", {"call": str(replace(call, arguments=arguments))[1:]})

    def success(self, reply: Reply, value: Any) -> Output:
        rules = self.plan.entry.command.response
        meaning = rules.text_for(reply.status)
        if not reply.body.strip():
            text = meaning or rules.empty or f"Success ({reply.status_line}, no content)."
            return Output("ok", text, is_empty=not (meaning or rules.empty))
        shown = self._shown(reply, value, rules.select)
        files, notes = shown.files, shown.notes
        # Of a page, `value` is only the items.
        is_page = self.plan.entry.command.pagination and b'"errors"' in reply.body
        if errors := self.errors(reply, self.value(reply) if is_page else value):
            notes = [f"The API also reports errors, so the data is incomplete:\n{errors}", *notes]
        if rules.keep and shown.whole.data and shown.whole not in files:
            files, notes = [*files, shown.whole], [*notes, f"Kept as {shown.whole}."]
        text = "\n".join(filter(None, (meaning, shown.text))) or "The page has no text."
        return Output(
            "ok",
            text,
            shown.whole,
            files,
            notes,
            items=shown.items,
            errors=errors,
            is_empty=shown.is_empty,
        )

    def partial(self, failure: Failure, cut: Reply) -> Output:
        """For a reply whose headers arrived, but not the end of its body."""
        stream = whole_part(cut) if cut.ok or cut.status >= 400 else None
        # A stream's status is sent before the work is done, and hanging up may have stopped it.
        in_doubt = self.plan.request.effect != "read" and cut.ok and cut.status != 201
        if stream is None or not (stream.body.strip() or in_doubt):
            return replace(self.unanswered(failure), notes=self.headers(cut))
        if not stream.body.strip():
            text = f"{cut.status_line}, but nothing more arrived. {failure.reason} {UNKNOWN_ADVICE}"
            return Output("unknown", text, notes=self.headers(cut))
        output = self.output(stream, self.value(stream))
        note = f"This is a partial reply: what had arrived in full. {failure.reason}"
        if in_doubt and output.status == "ok":
            output, note = replace(output, status="unknown"), f"{note} {UNKNOWN_ADVICE}"
        return replace(output, notes=[*output.notes, note])

    def unanswered(self, failure: Failure) -> Output:
        status, is_write = failure.status, self.plan.request.effect != "read"
        if is_write and status and (status < 300 or status == 303):
            # Calling this a failure would invite the model to write again.
            return Output("ok", f"Success ({status_line(status)}). {failure.reason}")
        if is_write and failure.sent and (status or 0) < 400:
            return Output("unknown", f"{failure.reason} {UNKNOWN_ADVICE}")
        if status and status >= 400:
            return Output("failed", f"{status_line(status)}. {failure.reason}")
        return Output("failed", failure.reason)

    def headers(self, reply: Reply) -> list[str]:
        return header_notes(self.plan.entry, reply, self.mask, self.plan.budget // 3)

    def plainly(self, reply: Reply) -> str:
        return clipped(self._shown(reply, self.value(reply), None).text, 500) if reply.body else ""

    def failure(self, reply: Reply, value: Any, head: str) -> Output:
        rules = self.plan.entry.command.response
        shown = self._shown(reply, value, rules.error)
        said = " ".join(filter(None, (rules.text_for(reply.status), shown.text.strip())))
        notes = self.headers(reply)
        if reply.status in (429, 503) and (wait := retry_after(reply.headers)):
            notes.append(f"The API asks for a wait of {wait:.0f} s.")
        if reply.status in (401, 403) and (missing := self.plan.plugin.missing_secret()):
            notes.append(missing)
        text = f"{head}: {said}" if said else f"{head}."
        # A gateway that gave up waiting does not know what became of the write.
        if reply.status in (502, 504) and self.plan.request.effect != "read":
            return Output("unknown", text, shown.whole, shown.files, [*notes, UNKNOWN_ADVICE])
        return Output("failed", text, shown.whole, shown.files, notes)

    def _shown(self, reply: Reply, value: Any, selection: str | None) -> Shown:
        entry = self.plan.entry
        like = Asset(
            name=reply.file_name(self.mask),
            content_type="text/plain",
            data=b"",
            description=f"From {clipped(str(self.plan.call), 200)}",
            source=self.plan.plugin.source,
        )
        rules = entry.command.response
        if not reply.body:
            return Shown("", like)
        is_listed = reply.ok and (entry.command.pagination or self.plan.lists)
        is_shaped = bool(selection or rules.hide or is_listed)
        if value is NotJson and not is_shaped and not rules.failed:
            return show_other(reply, like, self.mask)
        document = self._document(reply)
        if value is NotJson:
            fault = (document.fault() if document else None) or "is not JSON, XML or CSV"
            if rules.hide:
                return Shown(f"The reply {fault}, so it is withheld: it has hidden fields.", like)
            shown = show_other(reply, like, self.mask)
            if document:
                shown.notes.append(f"The reply {fault}, so it is shown as it came.")
            return shown
        if document and not is_shaped and not document.is_table(value):
            return show_other(reply, like, self.mask)
        empty = None if self.failed(reply, value) else rules.empty
        shown = show_json(
            value, rules, selection, empty, like, self.mask, "base64" in (reply.text or "")
        )
        if document and not is_shaped and not rules.format:
            # Nothing was taken out, so the asset can stay the file that another call may want.
            shown.whole = show_other(reply, like, self.mask).whole
        return shown


def _with_download(output: Output, reply: Reply) -> Output:
    """A file that is text, such as an SVG, is read by the model and also kept for the user."""
    whole, disposition = output.whole, reply.headers.get("content-disposition", "").lower()
    if not whole or not whole.data or whole in output.files:
        return output
    is_file = disposition.startswith("attachment") or "filename" in disposition
    if is_file or whole.content_type.startswith(_FILE_TYPES):
        return replace(output, files=[*output.files, whole])
    return output
