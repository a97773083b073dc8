"""Characters that text from outside must not carry further."""

import re

CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which nothing after it could encode."""
    return text.encode(errors="replace").decode()
