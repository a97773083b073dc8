"""Models in the terminal: the choice on the first start, their list, and what an answer used."""

from pathlib import PurePath

from relay.cli import terminal
from relay.conversation.conversation import Turn
from relay.errors import RelayError
from relay.service.models.catalog import Models
from relay.service.models.listing import listed_models
from relay.service.models.manager import ModelManager


async def choose_first(manager: ModelManager) -> str | None:
    """None if there is nothing to choose from. Raises `EOFError` if the person leaves."""
    while offers := await manager.offers():
        terminal.note("Which model should Relay use? Your choice is kept.")
        for number, offer in enumerate(offers, 1):
            terminal.note(f"  {number}. {offer.title}: {offer.note}")
        by_number = {str(number): offer for number, offer in enumerate(offers, 1)}
        chosen = by_number.get(await _ask(f"Number [1-{len(offers)}]: "))
        if not chosen:
            continue
        name = await _ask(f"Model [{chosen.settings.model}]: ") if chosen.takes_name else None
        if chosen.settings.base_url:
            terminal.note(f"Trying {name or chosen.settings.model}…", "dim")
        try:
            return await manager.accept(chosen.id, name)
        except RelayError as error:
            terminal.note(str(error), "red")
    return None


async def show_models(models: Models, current: str | None) -> None:
    for one in await listed_models(models):
        mark = "*" if one.name == (current or models.usual_name) else " "
        about = one.problem or f"{one.calls} calls"
        terminal.note(f"{mark} {one.name} ({about})")
    terminal.note("/model NAME switches.", "dim")


def usage_line(turn: Turn) -> str:
    parts = [PurePath(turn.model).name] if turn.model else []
    if usage := turn.usage:
        cached = f" ({usage.cached:,} cached)" if usage.cached else ""
        parts.append(f"{usage.prompt:,} tokens in{cached}, {usage.completion:,} out")
        if usage.cost is not None:
            parts.append("<$0.0001" if 0 < usage.cost < 0.0001 else f"${usage.cost:.4f}")
    return " · ".join(parts)


async def _ask(question: str) -> str:
    try:
        return (await terminal.read_line(terminal.line_editor(), question)).strip()
    except KeyboardInterrupt:
        raise EOFError from None
