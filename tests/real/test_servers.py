"""A turn with a call through a real Ollama and a real llama.cpp server.

This tests plumbing. The model is too small to choose a call, so it is shown one to repeat.
"""

import os
import subprocess
import sys

import httpx
import pytest

from relay import Assistant, RemoteModel
from relay.models.discovery import ollama_models
from relay.models.weights import gguf_file
from tests.support import free_port, manifest, sent, services

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("model")]
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
WINDOW, KEY = 3072, "the-servers-key"
LINE, JSON = "!api go", '{"name": "api__go", "arguments": {}}'
# When there are tools and no result yet, each template replaces the conversation by one in which
# the call is the only answer. The server also reads the form of a call from its template.
TEMPLATE = """
{{- $answered := false }}
{{- range .Messages }}{{ if eq .Role "tool" }}{{ $answered = true }}{{ end }}{{ end }}
{{- if and .Tools (not $answered) }}REHEARSAL
{{- else }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}
{{- if .ToolCalls }}<tool_call>
{{- range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
ASK = "<|im_start|>user\nAgain<|im_end|>\n"
REHEARSAL = f"{ASK}<|im_start|>assistant\n<tool_call>{JSON}</tool_call><|im_end|>\n" * 4 + ASK
JINJA = """
{%- if tools and messages[-1].role == "user" and "Go" in messages[-1].content %}REHEARSAL
{%- else %}{% if tools %}<|im_start|>system
{{ tools | tojson }}<|im_end|>
{% endif %}{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>{"name": "{{ call.function.name }}", \
"arguments": {{ call.function.arguments | tojson }}}</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% endif %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}""".strip().replace("REHEARSAL", REHEARSAL)
SERVER = """
import signal, sys, xllamacpp
params = xllamacpp.CommonParams()
params.model.path, port, window, key, params.chat_template = sys.argv[1:]
params.hostnames, params.port, params.api_keys = ["127.0.0.1"], int(port), [key]
params.n_ctx, params.n_parallel, params.ui, params.offline = int(window), 1, False, True
params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
server = xllamacpp.Server(params)
signal.pause()
"""


@pytest.fixture(scope="module")
def weights():
    return gguf_file(MODEL, lambda *_: None)


@pytest.fixture(scope="module")
def ollama(weights, tmp_path_factory):
    program, folder = services.program("ollama"), tmp_path_factory.mktemp("ollama")
    address = f"127.0.0.1:{free_port()}"
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "OLLAMA_HOST": address,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(WINDOW),
    }
    template = TEMPLATE.strip().replace("REHEARSAL", REHEARSAL)
    # Threads that wait for each other are very slow while other tests use the cores.
    lines = [f"FROM {weights}", "PARAMETER num_thread 1", f'TEMPLATE """{template}\n"""']
    (folder / "Modelfile").write_text("\n".join(lines))
    url = f"http://{address}"
    with services.running([program, "serve"], url, folder, env=env):
        subprocess.run([program, "create", "small"], cwd=folder, env=env, check=True)
        yield url
        # The model runs in a process of its own, which would outlive a killed server.
        subprocess.run([program, "stop", "small"], env=env, check=True)
        services.wait_until(lambda: not httpx.get(f"{url}/api/ps").json()["models"], "The unload")


@pytest.fixture(scope="module")
def llama_cpp(weights, tmp_path_factory):
    port = free_port()
    command = [sys.executable, "-c", SERVER, str(weights), str(port), str(WINDOW), KEY, JINJA]
    url = f"http://127.0.0.1:{port}"
    with services.running(command, f"{url}/health", tmp_path_factory.mktemp("llama")):
        yield url


@pytest.fixture(params=["ollama", "llama_cpp"])
def url(request):
    return f"{request.getfixturevalue(request.param)}/v1"


class Steered(RemoteModel):
    """Its first request is for the call. The next is Relay's own, and gets a few words."""

    has_called = False

    def stream(self, messages, **options):
        if self.has_called:
            return super().stream(messages, **options, temperature=0, max_tokens=2)
        self.has_called = True
        if "tools" not in options:
            again = {"role": "user", "content": "Again"}
            messages = [*[again, {"role": "assistant", "content": LINE}] * 4, again]
        return super().stream(messages, **options, temperature=0, max_tokens=32)


@pytest.mark.parametrize("calls", ["text", "native"])
async def test_a_turn_with_a_call(url, calls, load, api):
    async with Steered("small", base_url=url, api_key=KEY) as model:
        turn = await Assistant(model, load(manifest()), calls=calls).ask("Go", approve=True)
    assert [request.url.path for request in sent(api)] == ["/go"]
    assert turn.results[0].status == "ok"
    # A model this small may talk on until its token limit, or begin its call again.
    assert turn.status in ("done", "cut_off", "repeating"), turn.reason
    assert turn.usage.prompt > 0


async def test_the_window_is_found(url):
    model = RemoteModel("small", base_url=url, api_key=KEY)
    await model.discover()
    assert model.profile.window == WINDOW


async def test_ollama_is_held_to_the_window_that_a_chat_gets(ollama):
    others = {"model": "small", "options": {"num_ctx": 2 * WINDOW}}
    httpx.post(f"{ollama}/api/generate", json=others, timeout=60).raise_for_status()
    model = RemoteModel("small", base_url=f"{ollama}/v1", stated={"window": 2 * WINDOW})
    await model.discover()
    assert model.profile.window == WINDOW


async def test_ollama_lists_its_models(ollama):
    assert await ollama_models(ollama) == ["small:latest"]
