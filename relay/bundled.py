"""The folders that ship with the package."""

from pathlib import Path


def folder(name: str) -> Path:
    """Inside the package when it is installed, and beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "_bundled" / name
    return installed if installed.is_dir() else package.parent / name
