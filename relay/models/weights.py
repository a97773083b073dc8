"""Gets a model's GGUF file: from disk, from the cache, or once from Hugging Face."""

import io
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub as hub
import platformdirs
from filelock import FileLock, Timeout
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from tqdm import tqdm

from relay.errors import ModelError
from relay.limits import size_text
from relay.models import conversion
from relay.models.model import Progress
from relay.text import listed

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?")
# llama.cpp's makers publish these ready to run, at a third of the size.
_READY = {"HuggingFaceTB/SmolLM3-3B": "ggml-org/SmolLM3-3B-GGUF"}
_PREFERRED = ("q4_k_m", "q4_0", "q8_0")


def gguf_file(name: str, progress: Progress) -> Path:
    path, named = Path(name).expanduser(), _HUB_NAME.fullmatch(name)
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise ModelError(f"{path} is not a GGUF file.")
        return path
    if not named or (name.lower().endswith(".gguf") and not named[2]):
        raise ModelError(
            f"`{name}` is neither a GGUF file nor a Hugging Face name like OWNER/MODEL."
        )
    folder = platformdirs.user_cache_path("relay", False) / "models"
    target = folder / (re.sub("[/:]", "--", name) + ".gguf")
    try:
        if not target.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with _locked(target, progress):
                if not target.exists():
                    _fetch(named[1], named[2], target, progress)
    except (HfHubHTTPError, HFValidationError):
        advice = "Check its name; a gated model needs HF_TOKEN."
        raise ModelError(f"Hugging Face does not serve `{named[1]}`. {advice}") from None
    except (OSError, httpx2.HTTPError) as error:
        advice = "Check the connection and the free disk space, then try again."
        raise ModelError(f"`{name}` could not be fetched: {error}. {advice}") from None
    return target


def _locked(target: Path, progress: Progress) -> Any:
    lock = FileLock(target.with_suffix(".lock"))
    while True:
        try:
            return lock.acquire(timeout=1)
        except Timeout:
            progress("Waiting for another process that is fetching the model", 0)


def _fetch(repository: str, variant: str | None, target: Path, progress: Progress) -> None:
    """The target appears by one rename, so an interruption never leaves half a model."""
    work = target.with_suffix(".partial")
    files = None
    if not variant and repository in _READY:
        # A mirror of the hub may lack it.
        with suppress(HfHubHTTPError):
            files, repository = _wanted(_READY[repository], None), _READY[repository]
    files = files or _wanted(repository, variant)
    large = [name for name in files if name.endswith((".gguf", ".safetensors"))]
    size = sum(hub.get_hf_file_metadata(hub.hf_hub_url(repository, n)).size or 0 for n in large)
    amount = size_text(size) if size else "size unknown"
    progress(f"Downloading {repository} ({amount}), once, to {target.parent}", None)
    for name in files:
        part = f" {large.index(name) + 1}/{len(large)}" if name in large and large[1:] else ""
        bar = _bar(f"Downloading{part}", progress if name in large else lambda *_: None)
        hub.hf_hub_download(repository, name, local_dir=work, tqdm_class=bar)
    ready = work / files[-1]
    if ready.suffix != ".gguf":
        ready = work / "converted.gguf"
        conversion.convert(work, ready, lambda done: progress("Converting", done))
    os.replace(ready, target)
    shutil.rmtree(work)


def _wanted(repository: str, variant: str | None) -> list[str]:
    """The files to download, with the weights last."""
    names = [file.rfilename for file in hub.model_info(repository).siblings or ()]
    whole = [n for n in names if n.endswith(".gguf") and not re.search(r"mmproj|-of-\d+\.", n)]
    for label in [variant.lower()] if variant else (*_PREFERRED, ""):
        if matches := [name for name in whole if label in name.lower()]:
            return [min(matches, key=len)]
    if whole:
        raise ModelError(
            f"{repository} has no `{variant}`; after the colon, name one of: {listed(whole)}."
        )
    shards = sorted(name for name in names if re.fullmatch(r"model[\w-]*\.safetensors", name))
    if re.search("smollm[23]", repository.lower()) and shards:
        return [*(name for name in conversion.FILES if name in names), *shards]
    raise ModelError(f"{repository} has no single-file GGUF; name a repository that has one.")


def _bar(text: str, progress: Progress) -> Any:
    class Bar(tqdm):  # type: ignore[misc]
        """Reports to `progress` and draws nothing."""

        def __init__(self, **options: Any) -> None:
            super().__init__(
                total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO()
            )

        def update(self, n: float = 1) -> None:
            self.n += n
            progress(text, self.n / self.total if self.total else 0)

    return Bar
