"""curl's options: which take a value, and which a manifest cannot follow."""

import re
from collections.abc import Iterator

from relay.importers.openapi.document import InexpressibleError
from relay.importers.recorded.request import Pairs


def _names(text: str) -> set[str]:
    return set(text.split())


_SHORT = dict(
    pair.split("=")
    for pair in _names(
        """A=user-agent b=cookie c=cookie-jar C=continue-at d=data D=dump-header e=referer E=cert
        f=fail F=form g=globoff G=get H=header i=include I=head j=junk-session-cookies
        J=remote-header-name k=insecure K=config L=location m=max-time n=netrc N=buffer o=output
        O=remote-name q=disable r=range R=remote-time s=silent S=show-error T=upload-file u=user
        U=proxy-user v=verbose w=write-out x=proxy X=request y=speed-time Y=speed-limit
        z=time-cond Z=parallel 0=http1.0 1=tlsv1 4=ipv4 6=ipv6 #=progress-bar :=next"""
    )
)
_LOST_VALUES = _names(
    """abstract-unix-socket cacert capath cert cert-type config connect-to interface key key-type
    pass pinnedpubkey proxy proxy-header proxy-user range request-target resolve socks5
    socks5-hostname time-cond unix-socket"""
)
_LOST_FLAGS = _names("insecure location-trusted path-as-is")
_VALUES = _LOST_VALUES | _names(
    """aws-sigv4 ciphers connect-timeout continue-at cookie cookie-jar data data-ascii data-binary
    data-raw data-urlencode dump-header form form-string header json keepalive-time limit-rate
    max-filesize max-redirs max-time netrc-file noproxy oauth2-bearer output output-dir proto
    referer request retry retry-delay retry-max-time speed-limit speed-time stderr tls-max trace
    trace-ascii upload-file url url-query user user-agent write-out"""
)
_FLAGS = _LOST_FLAGS | _names(
    """anyauth basic buffer compressed create-dirs digest disable fail fail-early fail-with-body get
    globoff head http1.0 http1.1 http2 http2-prior-knowledge http3 include ipv4 ipv6
    junk-session-cookies keepalive location negotiate netrc next ntlm parallel post301 post302
    post303 progress-bar progress-meter raw remote-header-name remote-name remote-time
    retry-all-errors retry-connrefused show-error show-headers silent ssl-no-revoke tcp-nodelay
    tlsv1 tlsv1.2 tlsv1.3 trace-time verbose"""
)
_MOST_WORDS = 800


def transfers(words: list[str]) -> list[Pairs]:
    """The options by their long names. `--next` begins another list."""
    if len(words) > _MOST_WORDS:
        raise InexpressibleError(f"it has more than {_MOST_WORDS} words")
    if any(word.startswith(("“", "”", "‘", "’", "–", "—")) for word in words):
        raise InexpressibleError("it has curly quotes or long dashes; write plain ones")
    found: list[Pairs] = [[]]
    for name, value in _options(iter(words)):
        if name == "next":
            found.append([])
        else:
            found[-1].append((name, value))
    return found


def losses(options: Pairs) -> Iterator[str]:
    for name, value in options:
        if name in _LOST_VALUES or name in _LOST_FLAGS:
            yield f"curl's `--{name}` was ignored: a manifest cannot say that."
        elif name == "header" and value.startswith("@"):
            yield "A file of headers was not read; give each header with `-H`."
        elif name == "cookie" and "=" not in value:
            yield "A file of cookies was not read, so no cookie is sent."
        elif name == "form" and ";type=" in value:
            yield "A form part's `;type=` was ignored: a file is sent with its own type."


def _options(words: Iterator[str]) -> Iterator[tuple[str, str]]:
    for word in words:
        if word.startswith("--") and word != "--":
            yield from _long(word, words)
        elif word.startswith("-") and word != "--":
            yield from _cluster(word, words)
        elif word != "--":
            yield "url", word


def _long(word: str, rest: Iterator[str]) -> Iterator[tuple[str, str]]:
    name, equals, value = word[2:].partition("=")
    if name in _VALUES:
        yield name, value if equals else _value(name, rest)
    elif name in _FLAGS:
        yield name, ""
    elif name.removeprefix("no-") not in _FLAGS:
        option = f"`--{name}`" if re.fullmatch(r"[a-z.-]{1,24}", name) else "one of its options"
        raise InexpressibleError(f"Relay does not know {option}; remove it")


def _cluster(word: str, rest: Iterator[str]) -> Iterator[tuple[str, str]]:
    for index, letter in enumerate(word[1:], 2):
        if not (name := _SHORT.get(letter)):
            raise InexpressibleError(f"Relay does not know `-{letter}`; remove it")
        if name in _VALUES:
            yield name, word[index:] or _value(name, rest)
            return
        yield name, ""


def _value(name: str, rest: Iterator[str]) -> str:
    if (value := next(rest, None)) is None:
        raise InexpressibleError(f"`--{name}` has no value")
    return value
