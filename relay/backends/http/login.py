"""What is sent for a login, and what replies say about it and about its session."""

from dataclasses import replace
from html.parser import HTMLParser
from typing import Any, Literal
from urllib.parse import parse_qsl, urljoin, urlsplit

from yarl import URL

from relay.backends.http.request_builder import build_request
from relay.calls.request import Request
from relay.manifest.model import Argument, Auth, Command, Csrf
from relay.manifest.plugin import Plugin
from relay.net.reply import Reply
from relay.net.session import LoginSession
from relay.replies.selection import found, holds
from relay.text import read_json

# 419 is Laravel's status for a stale CSRF token, and 440 is IIS's for an ended session.
_REFUSALS = (401, 403, 419, 440)
_PAGE_CHARS = 200_000
Ending = Literal["refused", "unclear"]
"""How a request met the end of its session. Only one that was `refused` surely did not run."""


def login_request(plugin: Plugin, auth: Auth, session: LoginSession) -> Request:
    fields = {**auth.fields, auth.password: plugin.secrets["password"]}
    if auth.username:
        fields = {auth.username: plugin.secrets["username"], **fields}
    if auth.csrf and auth.csrf.field and session.csrf:
        fields[auth.csrf.field] = session.csrf.value
    args = [Argument(wire=name, const=value) for name, value in fields.items()]
    command = Command(method="POST", body=auth.body, args=args)
    return _request(plugin, command, address(plugin, auth.endpoint))


def page_request(plugin: Plugin, url: str) -> Request:
    return _request(plugin, Command(), url)


def address(plugin: Plugin, endpoint: str) -> str:
    """`..` may lead out of the API's path, but never out of its origin."""
    return str(URL(f"{plugin.base_url(Command())}/{endpoint.lstrip('/')}"))


def with_referer(request: Request) -> Request:
    """Checks against CSRF want to be told that a request comes from the site's own pages."""
    if "referer" in map(str.lower, request.headers):
        return request
    referer = f"{URL(request.url).origin()}/"
    return replace(request, headers={**request.headers, "Referer": referer})


def token_in(auth: Auth, reply: Reply) -> object:
    return found(auth.token, _value(reply))


def csrf_in(csrf: Csrf, reply: Reply) -> object:
    """In the body. The session itself reads cookies and headers."""
    if csrf.html:
        return _Page(reply).values.get(csrf.html)
    return found(csrf.token, _value(reply))


def rejection(plugin: Plugin, auth: Auth, reply: Reply) -> str | None:
    """How the answer to a login says no."""
    if reply.status in (400, 401, 403, 422):
        return reply.status_line
    if auth.failed and holds(auth.failed, _value(reply)):
        return f"{reply.status_line}, with a failure in the reply"
    if _leads_to_login(plugin, auth, reply):
        return f"{reply.status_line}, back to the login page"
    return None


def ending(plugin: Plugin, auth: Auth, request: Request, reply: Reply) -> Ending | None:
    """None if the reply does not speak of an ended session."""
    if reply.status in _REFUSALS:
        return "refused"
    if auth.expired:
        whole = {"status": reply.status, "headers": dict(reply.headers), "body": _value(reply)}
        if holds(auth.expired, whole):
            return "refused"
    if auth.type != "login":
        return None
    if _leads_to_login(plugin, auth, reply):
        # A write may also end its own session, and then lead there.
        return "refused" if reply.status in (307, 308) or _asks_again(reply) else "unclear"
    was_redirected = _path(reply.url) != _path(request.url)
    return "unclear" if was_redirected and _Page(reply).asks_for_password else None


def target(reply: Reply) -> str | None:
    """Where a redirect leads."""
    if not reply.is_redirect or "location" not in reply.headers:
        return None
    try:
        return urljoin(reply.url, reply.headers["location"])
    except ValueError:
        return None


def _leads_to_login(plugin: Plugin, auth: Auth, reply: Reply) -> bool:
    """By path alone: behind a proxy, a service often names itself by another host."""
    url = target(reply)
    if url is None or (reply.status >= 307 and _path(url) == _path(reply.url)):
        return False
    return _path(url) == _path(address(plugin, auth.endpoint))


def _asks_again(reply: Reply) -> bool:
    """As with `/login?next=/the/request`."""
    query = parse_qsl(urlsplit(target(reply) or "").query)
    return any(_path(value) == _path(reply.url) for _, value in query)


def _path(url: str) -> str:
    try:
        return URL(url).path.rstrip("/")
    except ValueError:
        return url


def _request(plugin: Plugin, command: Command, url: str) -> Request:
    # Without `auth`, the request gets no stand-ins for a session that is not there yet.
    anonymous = Plugin(plugin.manifest.model_copy(update={"auth": None}), plugin.settings)
    return with_referer(replace(build_request(anonymous, command, {}), url=url))


def _value(reply: Reply) -> Any:
    """The reply's JSON, or else its text."""
    text = (reply.text or "").strip()
    try:
        return read_json(text)
    except (ValueError, RecursionError):
        return text


class _Page(HTMLParser):
    def __init__(self, reply: Reply) -> None:
        super().__init__()
        self.values: dict[str | None, str | None] = {}
        """Of its `input` and `meta` elements, by name."""
        self.asks_for_password = False
        if "html" in reply.media_type:
            self.feed((reply.text or "")[:_PAGE_CHARS].replace("<![", "<!"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if tag in ("input", "meta"):
            self.values.setdefault(given.get("name"), given.get("value") or given.get("content"))
        if tag == "input" and (given.get("type") or "").lower() == "password":
            self.asks_for_password = True
