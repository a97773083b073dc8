"""Reading OLLAMA_HOST. Nothing here connects."""

import pytest

from relay.service.models.offers import ollama_address


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("[::]:8080", "http://127.0.0.1:8080"),
        ("[::1]", "http://[::1]:11434"),
        (' "box.example" ', "http://box.example:11434"),
        ("https://box.example/", "https://box.example"),
        ("not a host", None),
    ],
)
def test_the_address_of_ollama(host, address):
    assert ollama_address(host) == address
