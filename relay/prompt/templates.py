"""Finds the prompt templates: the user's own first, then the bundled ones."""

import os
from pathlib import Path

import jinja2

from relay.errors import RelayError
from relay.files import bundled_folder
from relay.text import listed


def template_loader(overrides: str | os.PathLike[str] | None) -> jinja2.BaseLoader:
    folders = [bundled_folder("prompts")]
    if overrides is not None:
        names = sorted(path.name for path in folders[0].iterdir())
        if not any((Path(overrides) / name).is_file() for name in names):
            raise RelayError(f"{overrides} must be a folder with one of: {listed(names)}.")
        folders.insert(0, Path(overrides))
    return jinja2.FileSystemLoader(folders, encoding="utf-8-sig")
