"""The protocols in which a model's server may be asked, and where each is usually served."""

from dataclasses import dataclass
from typing import Literal

Api = Literal["openai", "responses", "anthropic", "gemini"]
ANTHROPIC_VERSION = "2023-06-01"


@dataclass(frozen=True)
class ApiDefaults:
    base_url: str
    url_variable: str
    key_variables: tuple[str, ...]
    """The first one that is set gives the key."""


_OPENAI = ApiDefaults("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",))
APIS: dict[Api, ApiDefaults] = {
    "openai": _OPENAI,
    "responses": _OPENAI,
    "anthropic": ApiDefaults(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",)
    ),
    "gemini": ApiDefaults(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
}
