"""The real search models, which are downloaded once."""

import pytest

from relay import Limits, Relay
from relay.models.embedding import folder
from relay.models.embedding.choice import ENGLISH
from relay.models.embedding.encoder import Encoder

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("model")]


def test_the_encoder_gives_the_vectors_that_sentence_transformers_does():
    encoder = Encoder(folder.stored(ENGLISH) or folder.downloaded(ENGLISH))
    vectors = encoder.encode(["Too long " * 500, "This is an example sentence", "", "\ud800\0"])
    assert vectors[1, :4] == pytest.approx([0.06766, 0.06350, 0.04871, 0.07930], abs=5e-4)


@pytest.mark.parametrize(
    ("query", "plugin"),
    [("Wird es morgen regnen?", "weather"), ("Who was Napoleon?", "wikipedia")],
)
def test_a_request_finds_a_command_that_shares_no_word_with_it(monkeypatch, query, plugin):
    monkeypatch.delenv("RELAY_SEARCH_MODEL")
    limits = Limits(prompt_budget=1500)
    relay = Relay.load("tasks", "weather", "wikipedia", "github", limits=limits)
    assert relay.find(query, wait=True)[0].plugin == plugin
