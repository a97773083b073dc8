import pytest

from relay import Limits, Relay, RelayError
from tests.support import FIXTURES, manifest

NOTES = FIXTURES / "notes.json"


def test_the_prompt_is_pinned_and_ignores_the_order_of_loading():
    pinned = (FIXTURES / "prompt.txt").read_text().strip()
    assert Relay.load("tasks", NOTES).prompt() == pinned
    assert Relay.load(NOTES, "tasks").prompt() == pinned


def test_examples_become_turns_as_far_as_the_budget_goes():
    system, ask, call, *rest = Relay.load("tasks").messages()
    assert [m["role"] for m in (system, ask, call)] == ["system", "user", "assistant"]
    assert ask["content"] not in system["content"]
    tight = Limits(prompt_budget=len(system["content"]) + 120)
    assert 1 < len(Relay.load("tasks", limits=tight).messages()) < 3 + len(rest)


def test_a_manifest_is_never_run_as_a_template():
    assert "{{ 7 * 7 }}" in Relay.load(manifest(description="{{ 7 * 7 }}")).prompt()


def test_templates_can_be_overridden(tmp_path):
    template = tmp_path / "system.jinja"
    template.write_text("Use {{ plugins[0].name }}.", "utf-8-sig")
    assert Relay.load("tasks", prompts=tmp_path).prompt() == "Use tasks."
    for text, words in (("{{ plugin }}", "may use: plugins"), ("\n{% if %}", "system.jinja:2")):
        template.write_text(text)
        with pytest.raises(RelayError, match=words):
            Relay.load("tasks", prompts=tmp_path).prompt()
