"""Bounds on everything that comes from outside."""

from dataclasses import dataclass, fields

from relay.errors import RelayError

MB = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Limits:
    file_bytes: int = 50 * MB
    depth: int = 100
    call_chars: int = MB
    calls: int = 16
    reply_bytes: int = 20 * MB
    timeout: float = 30
    budget: int = 6000
    prompt_budget: int = 24_000
    asset_bytes: int = 200 * MB
    pages: int = 20
    list_pages: int = 200
    items: int = 500
    webhook_bytes: int = MB
    steps: int = 12
    nesting: int = 3
    model_idle: float = 180
    model_chars: int = 2 * MB

    def __post_init__(self) -> None:
        for field in fields(self):
            if not getattr(self, field.name) > 0:
                raise RelayError(f"The limit `{field.name}` must be greater than 0.")


def size_text(count: int) -> str:
    for unit, size in (("GB", 1000 * MB), ("MB", MB), ("kB", 1000)):
        if count >= size:
            return f"{round(count / size, 1):g} {unit}"
    return f"{count} bytes"
