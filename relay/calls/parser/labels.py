"""An argument's name as a call writes it: `name=`, `name:` or `--name`."""

import re
from collections.abc import Iterable
from functools import lru_cache

NAME = r"[$@]?[\w.-]{1,128}+"
_USUAL = re.compile(NAME)


def labels_for(names: Iterable[str]) -> re.Pattern[str]:
    """Finds any usual name, and also those of these that are unusual, such as `page[size]`."""
    return _pattern(tuple(name for name in names if not _USUAL.fullmatch(name)))


@lru_cache(maxsize=256)
def _pattern(unusual: tuple[str, ...]) -> re.Pattern[str]:
    """The names are folded, so a `-` in one also stands for `_`."""
    known = (re.escape(name).replace(r"\-", "[-_]") for name in sorted(unusual, key=len)[::-1])
    name = "|".join([*(f"(?i:{one})" for one in known), rf"{NAME}(?:\[[\w.-]{{0,128}}+\]){{0,4}}+"])
    return re.compile(
        r"--(?P<flag>[$@]?\w[\w.-]{0,127}+)(?:=|(?![^\s,]))"
        rf"""|(?P<quote>["']?)(?P<name>{name})(?P=quote)(?P<space>[ \t]*+)(?P<sign>[=:])"""
    )


LABEL = _pattern(())
