"""What a call with several requests has sent and was allowed to send, across pauses and crashes."""

from dataclasses import dataclass, field

from relay.approval.consent import Consent
from relay.backends.assistant.inner_turn import Asker
from relay.calls.request import Part
from relay.conversation.messages import ModelMessage, Progress
from relay.conversation.turn import since, steps_of


@dataclass
class Journal:
    """It lives in the asker's conversation. Without an asker, it ends with the call."""

    asker: Asker | None
    earlier: list[Progress] = field(default_factory=list)
    declined: set[str] = field(default_factory=set)
    _allowed: dict[str, tuple[str, Consent]] = field(default_factory=dict)

    @classmethod
    def of(cls, asker: Asker | None) -> "Journal":
        if asker is None:
            return cls(None)
        [step] = steps_of(since(asker.conversation.messages, ModelMessage))
        journal = cls(asker, step.progress.get(asker.index, []))
        for approval in step.asked:
            decision = step.decisions.get(approval.id)
            skipped = set(decision.skip) if decision else set()
            for position, row in enumerate(approval.rows):
                if not decision or row.index != asker.index:
                    continue
                if decision.approve and position not in skipped:
                    journal._allowed[row.key] = row.digest, Consent.PERSON
                else:
                    journal.declined.add(row.key)
        return journal

    def allow(self, part: Part, consent: Consent) -> None:
        self._allowed[part.key] = part.request.digest, consent

    def consent_for(self, part: Part) -> Consent | None:
        digest, consent = self._allowed.get(part.key, ("", None))
        return consent if digest == part.request.digest else None

    def has_changed(self, part: Part) -> bool:
        """Since it was allowed."""
        return part.key in self._allowed and not self.consent_for(part)

    async def record(self, progress: Progress) -> None:
        if self.asker:
            await self.asker.append(self.asker.conversation, progress)

    async def announce(self) -> None:
        if self.asker:
            await self.asker.tell(None)
