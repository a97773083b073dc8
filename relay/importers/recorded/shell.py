"""Splits one command into words, as bash or Windows' cmd would. Nothing is run or looked up."""

import re

from relay.importers.openapi.document import InexpressibleError
from relay.importers.recorded.request import variable

_CMD_SIGN = re.compile(r"""(?m)[^'\n]*?(?:\s\^"|"\^[%{]|"\{""|\s\^[ \t]*$)""")
_CMD_LINE = re.compile(r"(?:[^^\n]++|\^[ \t]*+\n\n?|\^.?)*+")
_CMD_ESCAPE = re.compile(r"\^(?:[ \t]*+\n(\n?)|(.))")
_CMD_PIECE = re.compile(r'(\\*+)("{1,2})|\\++|\s++|[&|]|[^\\"\s&|]++')

_EXPANSION = r"""
    \$(?P<name>[A-Za-z_]\w*+(?<!\$env)|\d) | \$env:(?P<windows>\w++) | \$\{(?P<braced>\w++)[^{}]*+\}
  | \$\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\) | `[^`\n]++`
"""
_IN_QUOTES = re.compile(rf'\\\n | \\(?P<escaped>["\\$`]) | {_EXPANSION}', re.VERBOSE)
# Pages put a line's continuation before spaces, after a prompt, or in the middle of a line.
_BASH_PIECE = re.compile(
    rf"""
    (?P<gap> [^\S\n]++ | (?<=\s)(?:[\\`][^\S\n]*+\n(?:>[ ])? | \\[ ] | \#[^\n]*+)
      | (?<=\s)[\d&]?>>?&?[ ]*+[^\s;|]++ )
  | (?P<joint> \\\n )
  | '(?P<single>[^']*+)'
  | \$'(?P<ansi>(?:[^'\\]++|\\.)*+)'
  | "(?P<double>(?:[^"\\$]++|\\.|\$\([^()]*+\)|\$)*+)"
  | \\(?P<escaped>.)
  | {_EXPANSION}
  | (?P<text> <[\w.-][\w .-]{{0,80}}+> | &(?=[^\s&]) | \([^\s()'"]*+\) | \$
      | [^\s'"\\$`;|&<()]++ )
    """,
    re.VERBOSE | re.DOTALL,
)
_ANSI_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|u([0-9A-Fa-f]{1,4})|(.))")
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_UNCLOSED = "a quote is not closed"


def read_words(text: str, start: int) -> tuple[list[str], int]:
    """The words from `start` to a pipe or the command's end, and the position there."""
    is_cmd = _CMD_SIGN.match(text, start, start + 10_000)
    return _cmd_words(text, start) if is_cmd else _bash_words(text, start)


def _bash_words(text: str, position: int) -> tuple[list[str], int]:
    words: list[list[str]] = [[]]
    while piece := _BASH_PIECE.match(text, position):
        position = piece.end()
        if piece["gap"]:
            words.append([])
        elif not piece["joint"]:
            words[-1].append(_bash_text(piece))
    if text.startswith(("'", '"'), position):
        raise InexpressibleError(_UNCLOSED)
    return ["".join(word) for word in words if word], position


def _bash_text(piece: re.Match[str]) -> str:
    if piece.lastgroup == "double":
        return _IN_QUOTES.sub(_bash_text, piece["double"])
    if piece.lastgroup == "ansi":
        return _ANSI_ESCAPE.sub(_ansi_character, piece["ansi"])
    if piece.lastgroup in ("name", "windows", "braced"):
        return variable(piece[piece.lastgroup])
    if piece.lastgroup:
        return piece[piece.lastgroup]
    return "" if piece[0] == "\\\n" else variable("value")


def _ansi_character(escape: re.Match[str]) -> str:
    octal, byte, unit, letter = escape.groups()
    if letter:
        return _LETTERS.get(letter, escape[0])
    character = chr(int(octal, 8) if octal else int(byte or unit, 16))
    return character.encode(errors="replace").decode()


def _cmd_words(text: str, start: int) -> tuple[list[str], int]:
    """cmd takes the carets away, and then the program splits the line at its own quotes."""
    match = _CMD_LINE.match(text, start)
    end = match.end() if match else start
    line = _CMD_ESCAPE.sub(lambda escape: escape[1] or escape[2] or "", text[start:end])
    words: list[list[str]] = [[]]
    is_quoted = False
    for piece in _CMD_PIECE.finditer(line):
        slashes, quotes = piece.groups()
        if quotes:
            escaped = len(slashes) % 2
            bare = len(quotes) - escaped
            doubled = is_quoted and bare == 2
            words[-1].append("\\" * (len(slashes) // 2) + '"' * (escaped + doubled))
            is_quoted ^= bare == 1
        elif not is_quoted and piece[0] in ("&", "|", ">"):
            break
        elif not is_quoted and piece[0].isspace():
            words.append([])
        else:
            words[-1].append(piece[0])
    if is_quoted:
        raise InexpressibleError(_UNCLOSED)
    return ["".join(word) for word in words if word], end
