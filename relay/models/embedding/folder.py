"""Finds a search model's files: in a folder, in Hugging Face's cache, or once on the hub."""

import io
import os
import re
from pathlib import Path

import huggingface_hub as hub
from tqdm import tqdm

from relay.errors import ModelError
from relay.models.embedding.encoder import FILES

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def stored(name: str) -> Path | None:
    """The model's folder, if that takes no download."""
    if os.path.isdir(folder := os.path.expanduser(name)):
        return Path(folder)
    if not _HUB_NAME.fullmatch(name):
        raise ModelError("it is neither a folder nor a Hugging Face name like OWNER/MODEL")
    paths = [hub.try_to_load_from_cache(name, file) for file in FILES]
    return Path(str(paths[0])).parent if all(isinstance(one, str) for one in paths) else None


def downloaded(name: str) -> Path:
    paths = [hub.hf_hub_download(name, file, tqdm_class=_SilentBar) for file in FILES]
    return Path(paths[0]).parent


class _SilentBar(tqdm):  # type: ignore[misc]
    """A bar would be drawn over the chat."""

    def __init__(self, **_: object) -> None:
        super().__init__(file=io.StringIO())
