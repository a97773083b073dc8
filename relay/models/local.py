"""A GGUF model that runs in this process, on llama.cpp."""

import asyncio
import importlib.util
import os
import secrets
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Any, Self

from relay.core.errors import ModelError
from relay.core.prompt import ChatMessage
from relay.models.model import CutOff, Profile
from relay.models.remote import RemoteModel

DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# On two cores it reads some 35 tokens a second, so every character of input is felt.
PROFILE = Profile(window=8192, prompt_budget=4000, result_budget=1500)

Progress = Callable[[str, float | None], None]
"""Told what is happening, and how much of it is done if that is known."""


def _announce(text: str, done: float | None) -> None:
    if done is None:
        print(text, file=sys.stderr)


class LocalModel:
    """`name` is a GGUF file or a Hugging Face repository. It loads on first use."""

    def __init__(
        self, name: str = DEFAULT, *, progress: Progress = _announce, profile: Profile = PROFILE
    ) -> None:
        self.name, self.profile = name, profile
        self._progress = progress
        self._lock = asyncio.Lock()
        self._server: Any = None
        self._remote: RemoteModel | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._remote:
            await self._remote.__aexit__()
        self._server = self._remote = None

    async def stream(self, messages: Sequence[ChatMessage]) -> AsyncGenerator[str | CutOff]:
        async with self._lock:
            self._remote = self._remote or await self._start()
        async with aclosing(self._remote.stream(messages)) as pieces:
            async for piece in pieces:
                yield piece

    async def _start(self) -> RemoteModel:
        if not all(map(importlib.util.find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
            raise ModelError(
                "The embedded model needs the `local` extra: install bang-relay[local]. "
                "Or use a server, with --model NAME and --base-url URL."
            )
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
            self._server = await asyncio.to_thread(_serve, path, key, self.profile.window)
        finally:
            abandoned.set()
        return RemoteModel(
            self.name,
            base_url=f"{self._server.listening_address}/v1",
            api_key=key,
            options={"temperature": 0, "max_tokens": self.profile.reply_tokens},
        )


def _serve(path: Path, key: str, window: int) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.n_ctx, params.n_parallel = window, 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    # The runtime always opens a port, so it is a loopback one behind a random key.
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui, params.offline, params.verbosity = False, True, 0
    # Small batches let a stopped reply end soon, even while the prompt is being read.
    params.n_batch = params.n_ubatch = 128
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise ModelError(f"{path} could not be loaded as a GGUF chat model: {error}") from None


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)
