"""Splits text into words, and folds them so that case and accents do not count.

Databases disagree about letters outside ASCII, so they are only given words that are folded here.
What is stored depends on these rules: a change to them needs a migration.
"""

import re
import unicodedata
from urllib.parse import unquote

import regex

Term = tuple[str, ...]
"""Folded words that must follow each other. The last may be only the beginning of a word."""

_LONGEST = 100
_ASCII_WORD = re.compile("[a-z0-9]+|[+#%$]")
# Emoji, and the signs that tell C++ from C# and 5% from $5.
_SIGN = r"\p{So}\p{Sc}+#%"
# These scripts have no spaces between words, so each character counts as a word, as a sign does.
_ALONE = (
    r"[[\p{L}\p{Nl}]&&[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
    + _SIGN
)
_MARK = r"\p{M}\p{Grapheme_Extend}\u00ad"
_WORD = regex.compile(
    rf"(?V1)[{_ALONE}][{_MARK}]*|[[\p{{L}}\p{{N}}]--[{_ALONE}]][[\p{{L}}\p{{N}}{_MARK}]--[{_ALONE}]]*"
)
# Accents, and the vowel signs that Hebrew and Arabic mostly leave out. Other marks make another
# letter, as in й, が and कि.
_IGNORED = regex.compile(
    r"(?V1)(?!(?<=и)\u0306)[\u0300-\u036f]|[\u0591-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]"
    rf"|[^\p{{L}}\p{{N}}\p{{M}}{_SIGN}]"
)
_ADDRESS = re.compile(r"https?://\S+")
_JOINTS = ("", ".", "'", "’")


def folded(word: str) -> str:
    if word.isascii():
        return word.lower()[:_LONGEST]
    # Turkish pairs I with a dotless i, and İ with i, so all four count as one letter.
    lower = unicodedata.normalize("NFKD", word).casefold().replace("ı", "i")
    return unicodedata.normalize("NFC", _IGNORED.sub("", lower))[:_LONGEST]


def readable(text: str) -> str:
    """With the escapes in addresses undone, as those may hide a file's name."""
    return _ADDRESS.sub(lambda address: unquote(address[0]), text) if "%" in text else text


def words_in(text: str) -> list[str]:
    if (text := readable(text)).isascii():
        return [word[:_LONGEST] for word in _ASCII_WORD.findall(text.lower())]
    return [word for word in map(folded, _WORD.findall(text)) if word]


def placed_words(text: str) -> list[tuple[str, int, int]]:
    """Each folded word, with its start and end in `text`."""
    return [(word, *one.span()) for one in _WORD.finditer(text) if (word := folded(one[0]))]


def terms_in(query: str) -> list[Term]:
    """`report.pdf` is one term, and so is `東京`."""
    query, before = readable(query), 0
    terms: list[Term] = []
    for word, start, end in placed_words(query):
        if terms and query[before:start] in _JOINTS:
            terms[-1] += (word,)
        else:
            terms.append((word,))
        before = end
    return list(dict.fromkeys(terms))
