"""Finds and renders the prompt templates: the user's own first, then the bundled ones."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from relay.errors import RelayError
from relay.files import bundled_folder
from relay.text import listed

if TYPE_CHECKING:
    import jinja2


class Templates:
    def __init__(self, overrides: str | os.PathLike[str] | None) -> None:
        self._folders = [bundled_folder("prompts")]
        if overrides is not None:
            names = sorted(path.name for path in self._folders[0].iterdir())
            if not any((Path(overrides) / name).is_file() for name in names):
                raise RelayError(f"{overrides} must be a folder with one of: {listed(names)}.")
            self._folders.insert(0, Path(overrides))

    def render(self, name: str, **values: Any) -> str:
        # Imported late: a program that only runs calls renders no prompt.
        import jinja2

        try:
            return self._environment.get_template(f"{name}.jinja").render(values).strip()
        except jinja2.TemplateSyntaxError as error:
            raise RelayError(f"{error.filename}:{error.lineno}: {error.message}") from None
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            advice = f"It must be UTF-8, and may use: {', '.join(values)}."
            raise RelayError(f"The template {name}.jinja failed: {error}. {advice}") from None

    @cached_property
    def _environment(self) -> "jinja2.Environment":
        import jinja2

        return jinja2.Environment(
            loader=jinja2.FileSystemLoader(self._folders, encoding="utf-8-sig"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
