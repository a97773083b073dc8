"""The public surface, and the examples in the docs."""

import pydoc
import re
import subprocess
import sys

import relay
from tests.support import ROOT


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_the_public_names():
    expected = """Approval Asset Assistant Call Caller Conversation CutOff Limits LocalModel
        ManifestError Model ModelError Outcome Profile Prose Relay RelayError RemoteModel
        Request Result ToolCall Turn Usage"""
    assert relay.__all__ == expected.split()


def test_importing_loads_no_server_or_model_runtime():
    loaded = set(python("from relay import *; import sys; print(*sys.modules)").stdout.split())
    heavy = {
        "starlette",
        "uvicorn",
        "openai",
        "xllamacpp",
        "numpy",
        "tokenizers",
        "huggingface_hub",
        "aiohttp",
        "sqlite3",
        "sqlalchemy",
    }
    assert "relay" in loaded
    assert not loaded & heavy


def test_help_shows_no_secret(monkeypatch):
    monkeypatch.setenv("RELAY_SHOP__TOKEN", "hunter2")
    assert "hunter2" not in pydoc.render_doc(relay.Relay)


def test_the_python_examples_print_what_the_docs_say():
    example = re.compile(r"```python\n(.*?)```\n\n```text\n(.*?)```", re.DOTALL)
    for page in (
        ROOT / "README.md",
        *(ROOT / f"docs/{n}.md" for n in ("library", "embedding", "memory")),
    ):
        found = example.findall(page.read_text("utf-8"))
        assert found, page
        for code, printed in found:
            assert python(code).stdout == printed


def test_the_manifests_in_the_docs_are_valid(tmp_path):
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    texts = [page.read_text("utf-8") for page in pages]
    found = [m for text in texts for m in re.findall(r"```json\n(\{\n.*?)```", text, re.DOTALL)]
    assert found
    for text in found:
        (tmp_path / "plugin.json").write_text(text, "utf-8")
        assert "\n# " in relay.Relay.load(tmp_path / "plugin.json").prompt()
