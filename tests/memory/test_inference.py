"""What agents ask of a model, and make of its answers."""

import pytest

from relay.memory.definitions import shipped
from relay.memory.entry import TOPICS
from relay.memory.inference import content_in, inferred
from relay.prompt.tokens import tokens_in


@pytest.mark.parametrize(
    "text", ["A long page. " * 5000 + "THE END", "蜂" * 20_000 + "THE END"], ids=["words", "signs"]
)
def test_a_long_page_goes_through_a_small_window(text):
    prompts = []

    def ask(prompt):
        prompts.append(prompt)
        return "Rambling on. " * 200

    content = inferred(shipped().agents["summarize"], shipped(), text, 448, ask)
    assert content["text"].startswith("Rambling")
    assert max(map(tokens_in, prompts)) <= 448
    assert any("THE END" in prompt for prompt in prompts)


@pytest.mark.parametrize(
    "answer",
    [
        "Bees, cold, and honey.",
        "Topics: Bees, cold, honey",
        "The main topics are:\n\n1. **Bees**: insects, mostly\n2. cold\n3. honey\n4. Bees",
        '["Bees", "cold", "honey"]',
        '{"topics":["Bees","cold","honey"]}',
    ],
)
def test_topics_as_models_write_them(answer):
    assert content_in(answer, TOPICS, shipped()) == {"topics": ["Bees", "cold", "honey"]}
