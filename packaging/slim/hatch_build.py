"""Takes the code from the checkout's root, two folders up. A source archive has it at hand."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CodeFromRoot(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        root = here if (here / "relay").is_dir() else here.parent.parent
        build_data["force_include"][str(root / "relay")] = "relay"
        for folder in ("manifests", "prompts", "schemas"):
            target = f"relay/_bundled/{folder}" if self.target_name == "wheel" else folder
            build_data["force_include"][str(root / folder)] = target
