"""A web page as its main text."""

import warnings
from dataclasses import dataclass
from functools import cache
from types import ModuleType

from relay import extras
from relay.limits import MB, size_text

_LONGEST = 3 * MB
_FEW_WORDS = 250


@dataclass(frozen=True)
class MainText:
    text: str
    is_empty: bool = False
    """It has at most a title and a notice, as a page has that a script is to fill."""


def main_text(html: str | bytes, url: str) -> MainText:
    if advice := extras.missing("html", "Reading a web page"):
        return MainText(f"[{advice}]", is_empty=True)
    trafilatura = _extractor()
    page = html[:_LONGEST]
    if "<html" not in str(page[:5000]).lower():
        # A fragment would be refused as not being HTML.
        page = b"<html><body>" + page if isinstance(page, bytes) else f"<html><body>{page}"
    if (tree := trafilatura.load_html(page)) is None:
        return MainText("", is_empty=True)
    title = " ".join((tree.findtext(".//title") or "").split())
    text = trafilatura.extract(tree, url, output_format="markdown", include_links=True) or ""
    is_empty = False
    if len(text) < _FEW_WORDS:
        # Extraction is for articles. Of a short page, such as an error, all the text matters.
        for hidden in tree.xpath("//script|//style|//head|//nav|//footer|//template"):
            hidden.clear(keep_tail=True)
        said = tree.xpath("//text()[not(ancestor::noscript or ancestor::title)]")
        is_empty = not "".join(said).strip()
        for block in tree.xpath("//p|//div|//tr|//li|//pre|//br|//h1|//h2|//h3"):
            block.tail = "\n" + (block.tail or "")
        lines = (" ".join(line.split()) for line in " ".join(tree.itertext()).split("\n"))
        everything = "\n".join(filter(None, lines))
        text = text if text and ("](" in text or len(everything) > 4 * _FEW_WORDS) else everything
    text = text if title in text else f"{title}\n\n{text}"
    if len(html) > _LONGEST:
        text += f"\n\n[Only the first {size_text(_LONGEST)} of the page was read.]"
    return MainText(text, is_empty)


@cache
def _extractor() -> ModuleType:
    """Imported late: it is slow to load, and most APIs never answer in HTML."""
    # Its downloader, which is never used here, looks for SOCKS support and says so.
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")
    import trafilatura

    return trafilatura
