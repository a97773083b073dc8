"""Puts an MCP server's question to the person at the terminal."""

from typing import Any

from relay.calls.form import Answer, AnswerError, Form
from relay.cli import terminal


async def ask(headline: str, form: Form) -> Answer | None:
    """None if nobody is there."""
    terminal.note(headline, "yellow")
    try:
        offer = "Fill in its form?" if form.fields else "Agree?"
        reply = (await _line(f"{offer} [y/N, or say why not] ")).strip()
        if reply.lower() not in ("y", "yes"):
            return Answer(form, "decline", reason="" if reply.lower() in ("n", "no") else reply)
        while True:
            values: dict[str, Any] = {}
            for name in form.fields:
                values |= await _field(form, name)
            try:
                return Answer(form, "accept", form.completed(values))
            except AnswerError as error:
                terminal.note(str(error), "red")
                if not form.fields:
                    return Answer(form, "decline")
    except KeyboardInterrupt:
        return Answer(form, "decline")
    except EOFError:
        return None


async def _field(form: Form, name: str) -> dict[str, Any]:
    """An empty line leaves the field to its default, or out."""
    is_required = name in form.schema.get("required", ())
    needs_value = is_required and form.fields[name].get("default") is None
    terminal.note(form.about(name), "dim")
    while True:
        text = await _line(f"{terminal.escaped(name)}: ")
        if not text and needs_value:
            terminal.note(f"`{name}` needs a value. Ctrl-C declines the question.", "red")
            continue
        try:
            return {name: form.value_of(name, text)} if text else {}
        except AnswerError as error:
            terminal.note(str(error), "red")


async def _line(label: str) -> str:
    if not (editor := terminal.line_editor()):
        terminal.note(label)
    return await terminal.read_line(editor, label)
