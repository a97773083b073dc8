"""Lessons with made-up plugins show what a schema cannot: several calls, and when none fits."""

from collections.abc import Callable

from relay.errors import RelayError
from relay.models.model import ChatMessage
from relay.prompt.listing import Listing
from relay.prompt.prompts import Prompts


def lessons(prompts: Prompts, budget: int, dated: Callable[[str], str]) -> list[ChatMessage]:
    """The opening for plugins that bring no examples. Empty for those that do."""
    shown = prompts.listing(budget)
    if prompts.examples(shown, budget) or not shown.in_full or shown.is_partial:
        return []
    messages = [ChatMessage(role="system", content=prompts.system_for(Listing([], [], 0), []))]
    for lesson in prompts.templates.render("lessons").split("\n==\n"):
        if len(parts := lesson.split("\n--\n")) != 3:
            raise RelayError("A lesson is a listing, a request and a reply, with `--` between.")
        plugin, ask, reply = parts
        messages.append(ChatMessage(role="user", content=f"{plugin}\n\n{dated(ask)}"))
        messages.append(ChatMessage(role="assistant", content=reply))
    # The user's first message is joined to this.
    real = prompts.templates.render("listing", plugins=prompts.plugins(shown))
    return [*messages, ChatMessage(role="user", content=real)]
