"""A real model through the whole loop. The smallest useful one is enough for the plumbing."""

import pytest

from relay import Assistant, LocalModel, Profile, Relay
from relay.testing import ScriptedModel

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("model")]
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SMALL = Profile(window=2048, prompt_budget=4000)


async def test_a_sentence_becomes_a_task_after_approval():
    async with Relay.load("tasks") as relay, LocalModel(MODEL, profile=SMALL) as model:
        assistant = Assistant(model, relay)
        turn = await assistant.ask("Put buy milk on my list")
        assert turn.status == "paused"
        assert turn.approval.call.command == "add-task"
        assert "milk" not in (await relay.execute("!tasks list-tasks due=any")).text

        turn = await assistant.ask(turn.approval.allow(), turn.conversation)
        assert turn.results[0].status == "ok"
        # A model this small sometimes talks on until its token limit, or repeats its call.
        assert turn.status in ("done", "cut_off", "repeating")
        assert turn.text or turn.status == "repeating"
        assert "milk" in (await relay.execute("!tasks list-tasks due=any")).text


async def test_the_grammar_allows_only_real_commands_and_names():
    system = "Reply with exactly this line: !tasks fly-away colour=red"
    async with Relay.load("tasks") as relay, LocalModel(MODEL, profile=SMALL) as model:
        listener = ScriptedModel("Hi.", profile=Profile(dialect="llama.cpp", grammar=True))
        await Assistant(listener, relay).ask("Hi")
        grammar = listener.options[0]["grammar"]
        # Pushed to call, so that there is a call to look at.
        options = {"grammar": grammar, "logit_bias": [["!", 20]], "max_tokens": 8}
        pieces = model.stream([{"role": "user", "content": system}], **options)
        text = "".join([piece async for piece in pieces if isinstance(piece, str)])
    assert text.startswith(("!tasks list", "!tasks add", "!tasks comp", "!tasks del", "!a", "!c"))
    assert "fly" not in text
