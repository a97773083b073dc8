"""Logins, CSRF tokens and second credentials."""

import asyncio
import json
import secrets
from contextlib import AsyncExitStack

import pytest
from aiohttp import web

from relay import Caller, ManifestError, Relay
from relay.backends.http import sessions
from relay.manifest.model import Manifest
from relay.net.cookies import updated
from relay.registry.changes import summary, widening
from tests.support import manifest, sent
from tests.support.commands import succeed
from tests.support.routes import say

LOGIN = {
    "type": "login",
    "endpoint": "/login",
    "body": "form",
    "username": "user",
    "password": "pass",
}
ADA = {"username": "ada", "password": "p&ss wörd=1"}
APP_ID = {"secret": "app_id", "name": "X-App-Id"}
PUT = {"name": "put", "method": "POST", "endpoint": "/put"}
FORM = '<form><input type="hidden" name="_csrf" value="{}"><input type="password"></form>'


def plugin(url="https://api.example", **auth):
    document = manifest(url, plugin={"auth": LOGIN | auth})
    return document | {"commands": [*document["commands"], PUT]}


def redirect(status, to):
    return web.Response(status=status, headers={"Location": to})


class Service:
    """A test replaces `welcome`, `reject`, `refuse` or `answer` to make it another service."""

    def __init__(self):
        self.sessions, self.logins, self.ran, self.seen = set(), 0, [], []
        self.welcome = lambda key: web.Response(text="Ok.")
        self.reject = lambda: web.Response(text="Fails.")
        self.refuse = lambda request: web.Response(status=403, text="Forbidden")
        self.answer = lambda request: web.Response(text="done")

    def with_session(self, make_response):
        key = secrets.token_hex(12)
        self.sessions.add(key)
        response = make_response(key)
        response.set_cookie("lang", "en", expires="Wed, 01 Jan 2070 00:00:00 GMT")
        response.set_cookie("SID", key, secure=True, domain="nas.internal")
        return response

    async def handle(self, request):
        self.seen.append(request)
        if request.path in ("/login", "/signin") and request.method == "GET":
            return web.Response(text=FORM.format(""), content_type="text/html")
        if request.path == "/login":
            self.logins += 1
            if (await request.post())["pass"] != ADA["password"]:
                return self.reject()
            return self.with_session(self.welcome)
        if request.cookies.get("SID") not in self.sessions:
            return self.refuse(request)
        self.ran.append(request.path)
        return self.answer(request)


@pytest.fixture
async def service(serve):
    service = Service()
    service.url = await serve(service.handle)
    return service


@pytest.fixture
async def client():
    """Gives a function that runs a command of this manifest."""
    async with AsyncExitStack() as stack:

        async def client(document, secrets=ADA):
            relay = await stack.enter_async_context(Relay.load(document, secrets={"api": secrets}))

            def run(command="go", user="owner"):
                return relay.execute(f"!api {command}", approve=True, caller=Caller(user=user))

            return run

        yield client


@pytest.fixture
async def run(service, client):
    return await client(plugin(service.url))


async def test_calls_at_once_share_one_login_and_one_renewal(service, run):
    for logins in (1, 2):
        results = await asyncio.gather(*(run("put") for _ in range(10)))
        assert {result.text for result in results} == {"done"}
        assert service.logins == logins
        service.sessions.clear()
    assert len(service.ran) == 20


async def test_requests_name_the_site_as_their_referer(service, run):
    await run()
    assert [request.headers["Referer"] for request in service.seen] == [f"{service.url}/"] * 2


async def test_the_digest_does_not_change_with_the_session(service, run):
    before = (await run("put")).request
    service.sessions.clear()
    assert (await run("put")).request.digest == before.digest
    assert before.headers["Cookie"] == "***"
    assert "***" not in service.seen[-1].headers["Cookie"]


@pytest.mark.parametrize(
    "reject",
    [
        lambda: web.Response(text="Fails."),
        lambda: web.Response(status=401),
        lambda: web.Response(status=302, headers={"Location": "/login?e", "Set-Cookie": "flash=1"}),
        lambda: web.json_response({"error": "no"}, headers={"Set-Cookie": "SID=anonymous"}),
    ],
)
async def test_a_wrong_password_is_named_and_tried_once(service, client, reject):
    service.reject = reject
    run = await client(plugin(service.url, failed="error"), ADA | {"password": "mistyped"})
    for result in [*await asyncio.gather(run(), run("put")), await run()]:
        assert result.status == "failed"
        assert "password is probably wrong" in result.text
    assert len(service.seen) == 1


async def test_a_refused_login_is_tried_again_after_a_pause(service, client, monkeypatch):
    monkeypatch.setattr(sessions, "_FIRST_PAUSE", 1e-9)
    run = await client(plugin(service.url), ADA | {"password": "mistyped"})
    await run()
    await run()
    assert service.logins == 2


async def test_a_wrong_password_that_looks_accepted_is_not_tried_for_ever(service, client):
    service.reject = lambda: web.Response(headers={"Set-Cookie": "SID=anonymous"})
    run = await client(plugin(service.url), ADA | {"password": "mistyped"})
    for _ in range(5):
        assert "password may be wrong" in (await run()).text
    assert service.logins == 2


async def test_a_login_that_broke_is_no_doubtful_write_and_is_tried_again(service, run):
    welcome, service.welcome = service.welcome, lambda key: web.Response(status=502)
    result = await run("put")
    assert result.status == "failed"
    assert "/login answered HTTP 502" in result.text
    service.welcome = welcome
    assert (await run()).text == "done"


async def test_a_lasting_refusal_is_shown_after_one_renewal(service, run):
    await run()
    service.answer = lambda request: web.Response(status=403, text="Admins only")
    assert (await run()).text == "HTTP 403 Forbidden: Admins only"
    assert service.logins == 2


@pytest.mark.parametrize("status", [302, 303])
async def test_a_login_may_set_its_cookie_in_a_redirect(service, run, status):
    service.welcome = lambda key: redirect(status, "/home")
    assert (await run()).text == "done"


async def test_a_password_follows_no_redirect_to_another_origin(service, run, serve):
    other = Service()
    url = await serve(other.handle)
    service.welcome = lambda key: redirect(307, f"{url}/login")
    assert (await run()).status == "failed"
    assert other.seen == []


async def test_a_session_stays_with_its_origin(service, client, serve):
    other = Service()
    other.refuse = lambda request: web.Response(status=401, headers={"Set-Cookie": "SID=theirs"})
    url = await serve(other.handle)
    document = plugin(service.url)
    document["commands"].append(PUT | {"name": "far", "apiURL": url})
    service.answer = lambda request: redirect(302, url) if request.path == "/go" else web.Response()
    run = await client(document)
    await run()
    await run("far")
    assert [request.cookies for request in other.seen] == [{}, {}]
    assert (await run("put")).status == "ok"
    assert service.logins == 1


@pytest.mark.parametrize("page", ["/login", "/signin"])
async def test_a_read_that_is_led_to_a_login_page_logs_in_again(service, run, page):
    service.refuse = lambda request: redirect(302, page)
    await run()
    service.sessions.clear()
    assert (await run()).text == "done"


@pytest.mark.parametrize(
    ("refuse", "expired"),
    [
        (lambda request: web.Response(status=401), None),
        (lambda request: redirect(302, "/login?next=%2Fput"), None),
        (lambda request: redirect(307, "/login"), None),
        (lambda request: redirect(302, "/signin"), "headers.location == '/signin'"),
        (lambda request: web.json_response({"code": 119}), "body.code == `119`"),
    ],
)
async def test_a_write_that_did_not_run_is_sent_again(service, client, refuse, expired):
    service.refuse = refuse
    run = await client(plugin(service.url, **({"expired": expired} if expired else {})))
    await run()
    service.sessions.clear()
    assert (await run("put")).text == "done"
    assert service.ran.count("/put") == 1


@pytest.mark.parametrize("status", [302, 303])
@pytest.mark.parametrize("page", ["/login", "/signin"])
async def test_a_write_that_may_have_run_is_not_sent_again(service, run, status, page):
    answer = service.answer
    service.answer = lambda request: service.sessions.clear() or redirect(status, page)
    assert (await run("put")).status == "unknown"
    assert service.ran == ["/put"]
    service.answer = answer
    assert (await run("put")).text == "done"


async def test_a_write_whose_result_page_is_refused_is_not_sent_again(service, run):
    service.answer = lambda request: service.sessions.clear() or redirect(303, "/result")
    assert (await run("put")).status == "ok"
    assert service.ran == ["/put"]


async def test_cookies_that_rotate_are_followed_and_masked(service, run):
    def rotate(request):
        old = service.sessions.pop()
        return service.with_session(lambda new: web.Response(text=f"{old} {new} en"))

    service.answer = rotate
    for _ in range(30):
        assert (await run()).text == "*** *** en"
    assert service.logins == 1


@pytest.mark.parametrize(
    "line", ["a=; Path=/", "a=x; Max-Age=0", "a=deleted; expires=Thu, 01-Jan-1970 00:00:01 GMT"]
)
def test_a_server_can_delete_a_cookie(line):
    assert [cookie.name for cookie in updated([], f"a=1\nb=2\n{line}", 1e9)] == ["b"]


async def test_each_user_has_a_session_of_their_own(service, run):
    service.answer = lambda request: web.Response()
    for user in ("ada", "bo", "ada"):
        await run(user=user)
    first, second, third = (one.cookies["SID"] for one in service.seen if one.path == "/go")
    assert first == third != second


async def test_plugins_on_one_origin_share_no_session(service):
    documents = [plugin(service.url) | {"name": name} for name in "ab"]
    async with Relay.load(*documents, secrets={"a": ADA, "b": ADA}) as relay:
        await relay.execute("!a go")
        await relay.execute("!b go")
    assert service.logins == 2


async def test_a_session_ends_when_a_secret_or_the_address_changes(service, connect, tmp_path):
    document = plugin("{url}") | {"settings": [{"name": "url"}]}
    (tmp_path / "api.json").write_text(json.dumps(document))
    owner = await connect(plugins=["api.json"])

    async def call_with(**values):
        (await owner.patch("/plugins/api/values", json=values)).raise_for_status()
        return (await say(owner, "!api go"))["text"]

    assert await call_with(settings={"url": service.url}, secrets=ADA) == "done"
    assert "probably wrong" in await call_with(secrets={"password": "other"})
    assert await call_with(secrets=ADA) == "done"
    assert "login" in await call_with(settings={"url": f"{service.url}/other"})
    assert service.seen[-1].cookies == {}


@pytest.mark.parametrize(
    ("place", "header", "value"),
    [({}, "authorization", "Bearer t0ken-1"), ({"name": "X-Auth"}, "x-auth", "t0ken-1")],
)
async def test_a_token_from_a_json_login(api, load, place, header, value):
    api["all"].respond(json={"data": {"jwt": "t0ken-1"}})
    fields = {"username": "/user/email", "password": "/user/password", "fields": {"stay": True}}
    document = plugin("https://api.example/v1", body="json", token="data.jwt", **fields, **place)
    document["auth"]["endpoint"] = "../session"
    result = await load(document, secrets={"api": ADA}).execute("!api go")
    login, call = sent(api)
    assert login.url == "https://api.example/session"
    assert json.loads(login.content) == {
        "user": {"email": "ada", "password": ADA["password"]},
        "stay": True,
    }
    assert header not in login.headers
    assert call.headers[header] == value
    assert "t0ken-1" not in repr(result)


async def test_half_a_login_sends_nothing(api, load):
    result = await load(plugin(optional=True), secrets={"api": {"username": "ada"}}).execute(
        "!api go"
    )
    assert "RELAY_API__PASSWORD" in result.text
    assert sent(api) == []


CSRF_SOURCES = {
    "cookie": ("csrftoken", lambda t: web.Response(headers={"Set-Cookie": f"csrftoken={t}"})),
    "header": ("X-Next", lambda t: web.Response(headers={"X-Next": t})),
    "token": ("form.csrf", lambda t: web.json_response({"form": {"csrf": t}})),
    "html": ("_csrf", lambda t: web.Response(text=FORM.format(t), content_type="text/html")),
}


@pytest.mark.parametrize("source", CSRF_SOURCES)
async def test_a_csrf_token_is_fetched_before_the_login_and_after_it(serve, client, source):
    where, hand_out = CSRF_SOURCES[source]
    service = Service()
    service.answer = lambda request: web.Response(text=f"got {request.headers['X-Check']}")

    async def handler(request):
        token = f"csrf-token-{service.logins}"
        if request.path == "/csrf":
            return hand_out(token)
        in_form = (await request.post()).get("_csrf", token)
        if not request.headers.get("X-Check") == in_form == token:
            return web.Response(status=422)
        return await service.handle(request)

    csrf = {source: where, "endpoint": "/csrf", "name": "X-Check", "field": "_csrf"}
    run = await client(plugin(await serve(handler), csrf=csrf))
    assert (await run("put")).text == "got ***"


async def test_a_csrf_cookie_may_have_a_name_that_varies(service, client):
    service.welcome = lambda key: web.Response(headers={"Set-Cookie": "CSRF-Token-AB12=x%3D"})
    csrf = {"cookie": "CSRF-Token-*", "name": "X-CSRF-Token-*"}
    await (await client(plugin(service.url, csrf=csrf)))()
    assert service.seen[-1].headers["X-CSRF-Token-AB12"] == "x="


async def test_a_refusal_may_hand_out_the_csrf_token(serve, client):
    name, ran = "X-Transmission-Session-Id", []

    async def handler(request):
        token = f"session-id-{len(ran)}"
        if request.headers.get(name) != token:
            return web.Response(status=409, headers={name: token})
        ran.append(request.headers["Authorization"])
        return web.Response(text="done")

    auth = {"type": "basic", "csrf": {"header": name}}
    run = await client(plugin(await serve(handler)) | {"auth": auth})
    assert [(await run("put")).text for _ in range(2)] == ["done", "done"]
    assert len(ran) == 2


async def test_a_refused_login_may_hand_out_the_csrf_token(serve, client):
    service = Service()

    async def handler(request):
        if request.headers.get("X-Check") != "csrf-token":
            return web.Response(status=409, headers={"X-Check": "csrf-token"})
        return await service.handle(request)

    run = await client(plugin(await serve(handler), csrf={"header": "X-Check"}))
    assert (await run("put")).text == "done"


async def test_two_credentials_are_sent_and_masked(api, load):
    api["all"].respond(text="the-key of the-app")
    auth = {"type": "apiKey", "in": "query", "name": "key", "also": [APP_ID]}
    environ = {"RELAY_API__TOKEN": "the-key", "RELAY_API__APP_ID": "the-app"}
    result = await load(manifest(plugin={"auth": auth}), environ=environ).execute("!api go")
    assert sent(api)[0].url.params["key"] == "the-key"
    assert sent(api)[0].headers["X-App-Id"] == "the-app"
    assert result.text == "*** of ***"
    assert result.request.headers["X-App-Id"] == "***"


@pytest.mark.parametrize(("given", "missing"), [("token", "APP_ID"), ("app_id", "TOKEN")])
async def test_one_of_two_credentials_sends_nothing(api, load, given, missing):
    document = manifest(plugin={"auth": {"type": "bearer", "also": [APP_ID]}})
    result = await load(document, secrets={"api": {given: "secret"}}).execute("!api go")
    assert f"RELAY_API__{missing}" in result.text
    assert sent(api) == []


async def test_secrets_may_come_from_the_terminal_and_the_environment_together(service, tmp_path):
    (tmp_path / "api.json").write_text(json.dumps(plugin(service.url, also=[APP_ID])))
    names = ("--secret", "username", "--secret", "password")
    await succeed("configure", "-p", "api.json", "api", *names, stdin="\n".join(ADA.values()))
    called = await succeed("call", "-p", "api.json", "!api go", RELAY_API__APP_ID="the-app")
    assert "done" in called.out
    assert [request.headers["X-App-Id"] for request in service.seen] == ["the-app"] * 2


async def test_examples_need_no_login(tmp_path):
    document = plugin(csrf={"cookie": "c", "endpoint": "/"}, also=[APP_ID | {"in": "query"}])
    example = {"ask": "Go", "call": "!api go", "request": "GET /go", "reply": "hi", "result": "hi"}
    document["commands"][0]["examples"] = [example, example | {"status": 403}]
    (tmp_path / "api.json").write_text(json.dumps(document))
    assert "2 passed" in (await succeed("test", "api.json")).out


async def test_a_review_and_an_upgrade_show_where_a_login_goes(connect):
    review = await (await connect()).post("/drafts/review", json={"text": json.dumps(plugin())})
    assert "It logs in with your password at https://api.example/login." in review.json()["notes"]
    old, new = (Manifest.model_validate(plugin(endpoint=path)) for path in ("/login", "/notes"))
    assert "a login at https://api.example/login" in summary(old)[1]
    assert "to a login at https://api.example/notes" in next(widening(old, new))


@pytest.mark.parametrize(
    ("auth", "fault"),
    [
        ({"type": "login", "password": "p"}, "needs `endpoint`"),
        ({"type": "login", "endpoint": "/login"}, "needs `username` and `password`"),
        (LOGIN | {"endpoint": "https://other.example/login"}, "must be a path after `apiURL`"),
        (LOGIN | {"token": "a.["}, "`token` is not valid JMESPath"),
        (LOGIN | {"name": "X-Auth"}, "add `token`"),
        (LOGIN | {"fields": {"pass": "x"}}, "another field fills too"),
        (LOGIN | {"csrf": {"name": "X"}}, "needs one of `cookie`"),
        (LOGIN | {"csrf": {"cookie": "c", "field": "f"}}, "`csrf` needs `endpoint`"),
        (LOGIN | {"csrf": {"cookei": "c"}}, "did you mean `cookie`?"),
        ({"type": "basic", "username": "ada"}, '`username` needs "type": "login"'),
        ({"type": "bearer", "also": [{"name": "X"}]}, "needs `secret`"),
        ({"type": "bearer", "also": [APP_ID | {"secret": "token"}]}, "`token` is taken"),
        ({"type": "bearer", "also": [APP_ID | {"name": "authorization"}]}, "already holds"),
    ],
)
def test_a_fault_in_auth_is_explained(auth, fault):
    with pytest.raises(ManifestError) as caught:
        Relay.load(manifest(plugin={"auth": auth}))
    assert fault in str(caught.value)
