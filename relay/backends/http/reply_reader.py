"""Says what a reply means for the call that caused it."""

from dataclasses import dataclass, replace
from typing import Any

from relay.assets import Asset
from relay.backends.backend import Plan
from relay.calls.result import UNKNOWN_ADVICE
from relay.net.client import retry_after
from relay.net.masking import Mask
from relay.net.reply import Reply
from relay.replies import paging
from relay.replies.content import NotJson, Shown, show_json, show_other, value_of
from relay.replies.output import Output
from relay.replies.selection import holds
from relay.text import clipped


@dataclass(frozen=True)
class ReplyReader:
    plan: Plan
    mask: Mask

    def value(self, reply: Reply) -> Any:
        command = self.plan.entry.command
        rules = command.response
        shaped = rules.select or rules.hide or rules.error or rules.failed
        if rules.keep and not shaped:
            return NotJson  # A file is kept byte for byte, even if it is JSON.
        return value_of(
            reply, self.mask, expected=bool(shaped or command.pagination or command.poll)
        )

    def failed(self, reply: Reply, value: Any) -> bool:
        condition = self.plan.entry.command.response.failed
        return not reply.ok or bool(condition and value is not NotJson and holds(condition, value))

    def output(self, reply: Reply, value: Any) -> Output:
        if self.failed(reply, value):
            return self._failure(reply, value)
        output = self.success(reply, value)
        notes = list(output.notes)
        if reply.status == 202 and not self.plan.entry.command.poll:
            notes.append("HTTP 202: the work was accepted, but may not have finished or succeeded.")
        # Even where the manifest says nothing of pages, a missing one must not go unsaid.
        if self.plan.request.effect == "read" and (more := paging.by_link(self.plan.entry, reply)):
            count = len(value) if isinstance(value, list) else None
            notes.append(paging.progress(self.plan.call, count, paging.stated_total(reply), more))
        return replace(output, notes=notes)

    def success(self, reply: Reply, value: Any) -> Output:
        rules = self.plan.entry.command.response
        meaning = rules.text_for(reply.status)
        if not reply.body.strip():
            return Output(
                "ok", meaning or rules.empty or f"Success ({reply.status_line}, no content)."
            )
        shown = self._shown(reply, value, rules.select)
        files, notes = shown.files, shown.notes
        if rules.keep and shown.whole not in files:
            files, notes = [*files, shown.whole], [*notes, f"Kept as {shown.whole}."]
        text = "\n".join(filter(None, (meaning, shown.text))) or "The page has no text."
        return Output("ok", text, shown.whole, files, notes)

    def plainly(self, reply: Reply) -> str:
        return clipped(self._shown(reply, self.value(reply), None).text, 500) if reply.body else ""

    def _failure(self, reply: Reply, value: Any) -> Output:
        rules = self.plan.entry.command.response
        shown = self._shown(reply, value, rules.error)
        said = " ".join(filter(None, (rules.text_for(reply.status), shown.text.strip())))
        head = "The API reports a failure" if reply.ok else reply.status_line
        notes: list[str] = []
        if reply.status in (429, 503) and (wait := retry_after(reply.headers)):
            notes.append(f"The API asks for a wait of {wait:.0f} s.")
        if reply.status in (401, 403) and (missing := self.plan.plugin.missing_secret()):
            notes.append(missing)
        text = f"{head}: {said}" if said else f"{head}."
        # A gateway that gave up waiting does not know what became of the write.
        if reply.status in (502, 504) and self.plan.request.effect != "read":
            return Output("unknown", text, shown.whole, shown.files, [UNKNOWN_ADVICE])
        return Output("failed", text, shown.whole, shown.files, notes)

    def _shown(self, reply: Reply, value: Any, selection: str | None) -> Shown:
        entry = self.plan.entry
        like = Asset(
            name=self.mask(reply.file_name),
            content_type="text/plain",
            data=b"",
            description=f"From {clipped(str(self.plan.call), 200)}",
            source=self.plan.plugin.source,
        )
        rules = entry.command.response
        if not reply.body:
            return Shown("", like)
        if value is not NotJson:
            empty = None if self.failed(reply, value) else rules.empty
            return show_json(
                value, rules, selection, empty, like, self.mask, "base64" in (reply.text or "")
            )
        if rules.hide and (reply.text or "").lstrip()[:1] in ("{", "["):
            return Shown(
                "The reply is not valid JSON, so it is withheld: it has hidden fields.", like
            )
        return show_other(reply, like, self.mask)
