"""The search model helps when it is ready, and is never in the way."""

import threading
from types import SimpleNamespace

import pytest

from relay import Assistant, Relay, extras
from relay.models.embedding import folder
from relay.models.embedding.encoder import Encoder
from relay.testing import ScriptedModel
from tests.support import large_manifest


def names(relay, query, **options):
    return [one.name for one in relay.find(query, **options)]


@pytest.fixture
def hub(search_model, monkeypatch, tmp_path):
    """The model must be downloaded, which takes until `done` is set."""
    hub = SimpleNamespace(asked=[], done=threading.Event(), error=None)

    def downloaded(name):
        hub.asked.append(name)
        hub.done.wait()
        if hub.error:
            raise hub.error
        return search_model

    monkeypatch.setenv("RELAY_SEARCH_MODEL", f"tests/{tmp_path.name}")
    monkeypatch.setattr(folder, "downloaded", downloaded)
    yield hub
    hub.done.set()


@pytest.fixture
def encoded(monkeypatch):
    texts, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda it, some: texts.extend(some) or encode(it, some))
    return texts


async def test_a_message_is_offered_a_command_that_shares_no_word_with_it(loaded_search_model):
    model = ScriptedModel("Hm.")
    await Assistant(model, Relay.load(large_manifest())).ask("Rechnungen")
    assert "!api listInvoices" in model.requests[0][-1]["content"]


def test_a_command_that_is_far_in_meaning_is_not_found(search_model):
    assert names(Relay.load(large_manifest()), "vehicle", wait=True) == []


def test_words_serve_during_the_download(hub, caplog):
    relay = Relay.load(large_manifest())
    assert names(relay, "invoices") == ["listInvoices"]
    assert names(relay, "Rechnungen") == []
    hub.done.set()
    assert names(relay, "Rechnungen", wait=True) == ["listInvoices"]
    assert len(hub.asked) == 1
    assert caplog.text.count("Downloading the search model") == 1


def test_a_failed_download_is_reported_once_and_tried_again_later(hub, caplog, monkeypatch):
    hub.error = OSError("No route")
    hub.done.set()
    relay = Relay.load(large_manifest())
    for _ in range(3):
        assert names(relay, "invoices", wait=True) == ["listInvoices"]
    assert caplog.text.count("cannot be used: No route") == 1
    hub.error = None
    later = SimpleNamespace(monotonic=lambda: 1e12, sleep=lambda _: None)
    monkeypatch.setattr("relay.models.embedding.embedder.time", later)
    assert names(relay, "Rechnungen", wait=True) == ["listInvoices"]


def test_a_catalog_that_fits_the_prompt_downloads_nothing(hub):
    hub.done.set()
    assert names(Relay.load("tasks"), "add a task", wait=True)[0] == "add-task"
    assert hub.asked == []


def test_the_model_can_be_switched_off(hub, monkeypatch):
    hub.done.set()
    monkeypatch.setenv("RELAY_SEARCH_MODEL", "OFF")
    assert names(Relay.load(large_manifest()), "Rechnungen", wait=True) == []
    assert hub.asked == []


def test_without_the_extra_words_serve(search_model, monkeypatch):
    monkeypatch.setattr(extras, "missing", lambda extra, *_: extra == "local" and "Install it.")
    relay = Relay.load(large_manifest())
    assert names(relay, "Rechnungen", wait=True) == []
    assert names(relay, "invoices") == ["listInvoices"]


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_model_fails_no_search(search_model, caplog, file):
    (search_model / file).write_text("{}")
    assert names(Relay.load(large_manifest()), "invoices", wait=True) == ["listInvoices"]
    assert "Search uses words alone" in caplog.text


def test_only_a_changed_plugin_is_read_again(search_model, encoded):
    Relay.load(large_manifest()).find("tea", wait=True)
    encoded.clear()
    command = {"name": "car", "method": "GET", "endpoint": "/"}
    garage = {"name": "garage", "apiURL": "https://a.example", "commands": [command]}
    assert names(Relay.load(large_manifest(), garage), "vehicle", wait=True) == ["car"]
    assert encoded == ["garage car", "vehicle"]


def test_another_model_has_its_own_vectors(search_model, encoded, monkeypatch, tmp_path):
    Relay.load(large_manifest()).find("tea", wait=True)
    first = len(encoded)
    monkeypatch.setenv("RELAY_SEARCH_MODEL", str(search_model.rename(tmp_path / "other")))
    Relay.load(large_manifest()).find("tea", wait=True)
    assert len(encoded) == 2 * first


@pytest.mark.parametrize("damage", [b"", b"nonsense"])
def test_a_damaged_cache_is_computed_again(search_model, tmp_path, damage):
    Relay.load(large_manifest()).find("tea", wait=True)
    [path] = (tmp_path / "cache/vectors").iterdir()
    path.write_bytes(damage)
    assert names(Relay.load(large_manifest()), "Rechnungen", wait=True) == ["listInvoices"]


def test_a_cache_that_cannot_be_written_is_done_without(search_model, tmp_path):
    (tmp_path / "cache").write_text("in the way")
    assert names(Relay.load(large_manifest()), "Rechnungen", wait=True) == ["listInvoices"]
