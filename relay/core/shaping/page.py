"""A web page as its main text."""

import re
import warnings
from functools import cache
from types import ModuleType

from relay.core.limits import MB, size_text

_LONGEST = 3 * MB
_FEW_WORDS = 250


def main_text(html: str, url: str) -> str:
    trafilatura = _extractor()
    whole = "<html" in html[:5000].lower()
    page = html[:_LONGEST] if whole else f"<html><body>{html[:_LONGEST]}</body></html>"
    if (tree := trafilatura.load_html(page)) is None:
        return ""
    title = " ".join((tree.findtext(".//title") or "").split())
    text = trafilatura.extract(tree, url, output_format="markdown", include_links=True) or ""
    if len(text) < _FEW_WORDS:
        # Extraction is for articles. Of a short page, such as an error, all the text matters.
        for hidden in tree.xpath("//script|//style|//head|//nav|//footer|//template"):
            hidden.clear(keep_tail=True)
        everything = re.sub(r"\s+", " ", " ".join(tree.itertext())).strip()
        text = text if text and ("](" in text or len(everything) > 4 * _FEW_WORDS) else everything
    rest = f"\n\n[Only the first {size_text(_LONGEST)} of the page was read.]" * (
        len(html) > _LONGEST
    )
    return (text if title in text else f"{title}\n\n{text}") + rest


@cache
def _extractor() -> ModuleType:
    """Imported late: it is slow to load, and most APIs never answer in HTML."""
    # Its downloader, which is never used here, looks for SOCKS support and says so.
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")
    import trafilatura

    return trafilatura
