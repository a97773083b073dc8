"""A GGUF model that runs on this machine, on llama.cpp."""

import asyncio
import secrets
import sys
import threading
from asyncio.subprocess import PIPE
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import Any, Self

from relay import extras
from relay.errors import ModelError
from relay.models.chunks import Chunk
from relay.models.model import ChatMessage, Profile, Progress
from relay.models.remote import RemoteModel
from relay.models.smollm3 import adapted_messages, mended_template
from relay.wording import worded

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
# On two cores it reads a few dozen tokens a second, so every character of input is felt.
PROFILE = Profile(
    window=8192,
    prompt_budget=4000,
    result_budget=1500,
    dialect="llama.cpp",
    grammar=True,
    small=True,
    times_out=False,
)


def _announce(text: str, done: float | None) -> None:
    if done is None:
        print(text, file=sys.stderr)


class LocalModel:
    """`name` is a GGUF file or a Hugging Face repository. It loads on first use."""

    gives_details = True

    def __init__(
        self,
        name: str = DEFAULT,
        *,
        progress: Progress = _announce,
        profile: Profile = PROFILE,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.name, self.profile = name, profile
        self._progress, self._options = progress, options or {}
        self._template: str | None = None
        self._lock = asyncio.Lock()
        self._runtime: asyncio.subprocess.Process | None = None
        self._remote: RemoteModel | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._remote:
            await self._remote.__aexit__()
        if self._runtime and self._runtime.returncode is None:
            self._runtime.kill()
            await self._runtime.wait()
        self._runtime = self._remote = None

    async def stream(
        self, messages: Sequence[ChatMessage], **options: Any
    ) -> AsyncGenerator[Chunk]:
        async with self._lock:
            if not self._remote or not self._runtime or self._runtime.returncode is not None:
                await self.__aexit__()
                self._remote = await self._start()
        if self._template:
            messages = adapted_messages(messages, has_tools="tools" in options)
        async with aclosing(self._remote.stream(messages, **options)) as pieces:
            async for piece in pieces:
                yield piece

    async def _start(self) -> RemoteModel:
        if advice := extras.missing("local", "The built-in model"):
            how = worded(terminal="with --model NAME and --base-url URL", page="under Models")
            raise ModelError(f"{advice} Or use a server, {how}.")
        from relay.models.weights import gguf_file

        abandoned = threading.Event()

        def progress(text: str, done: float | None) -> None:
            # A thread cannot be cancelled, so it is ended at its next report.
            if abandoned.is_set():
                raise asyncio.CancelledError
            self._progress(text, done)

        key = secrets.token_urlsafe()
        try:
            path = await asyncio.to_thread(gguf_file, self.name, progress)
        finally:
            abandoned.set()
        self._template = mended_template(path)
        command = sys.executable, "-P", "-m", "relay.models.runtime", path, str(self.profile.window)
        runtime = self._runtime = await asyncio.create_subprocess_exec(
            *command, self._template or "", stdin=PIPE, stdout=PIPE
        )
        assert runtime.stdin and runtime.stdout
        runtime.stdin.write(f"{key}\n".encode())
        if not (address := (await runtime.stdout.readline()).decode().strip()):
            advice = "It may be damaged, of a newer kind, or too large for this machine's memory."
            raise ModelError(f"{path} could not be loaded as a chat model. {advice}")
        return RemoteModel(
            self.name,
            base_url=f"{address}/v1",
            api_key=key,
            options={"temperature": 0, "max_tokens": self.profile.reply_tokens, **self._options},
        )
