"""Sends one call's requests within a session, which it opens and renews as needed."""

import asyncio
import math
from dataclasses import dataclass, field
from functools import partial

from relay.backends.http import login
from relay.backends.http.request_builder import is_own
from relay.backends.http.sessions import LoginState
from relay.calls.request import Request
from relay.manifest.model import Auth
from relay.manifest.plugin import Plugin
from relay.net.client import Client
from relay.net.exchange import Deadline, Failure
from relay.net.reply import Reply
from relay.net.session import LoginSession

# With these, a server hands out the CSRF token that it wanted. Transmission uses 409.
_WANTS_CSRF = (403, 409, 419)
_ENDED = "The API asks for a new login, without saying whether it ran the request."


@dataclass(frozen=True)
class SessionClient:
    client: Client
    auth: Auth
    state: LoginState
    user: str
    notes: list[str] = field(default_factory=list)
    """For the call's result."""

    async def send(self, plugin: Plugin, request: Request, deadline: Deadline) -> Reply | Failure:
        request, refused = login.with_referer(request), None
        while True:
            session = await self._session(plugin, refused, deadline)
            if isinstance(session, Failure):
                return session
            reply, ending = await self._send(plugin, request, session, deadline)
            if isinstance(reply, Failure):
                if reply.status == 302:  # A write does not look whether that is the login page.
                    self._drop(session)
                return reply
            if ending is None:
                if reply.ok:
                    self.state.worked()
                return reply
            if ending == "unclear" and request.effect != "read":
                self._drop(session)
                return Failure(_ENDED, sent=True)
            if refused or not self._may_renew(reply):
                return self._refusal(plugin, reply)
            refused = session

    async def _send(
        self, plugin: Plugin, request: Request, session: LoginSession, deadline: Deadline
    ) -> tuple[Reply | Failure, login.Ending | None]:
        has_run = False

        def stops(redirect: Reply) -> bool:
            nonlocal has_run
            if login.ending(plugin, self.auth, request, redirect):
                return True
            has_run = has_run or (redirect.status == 303 and request.effect != "read")
            return False

        send = partial(self.client.send, plugin, request, deadline, session=session, stops=stops)
        csrf = session.csrf
        reply = await send()
        if reply.status in _WANTS_CSRF and session.csrf != csrf and not has_run:
            reply = await send()
        # Another origin was given no session, so it cannot speak of one.
        if isinstance(reply, Failure) or not (reply.is_redirect or is_own(reply.url, request)):
            return reply, None
        ending = login.ending(plugin, self.auth, request, reply)
        return reply, "unclear" if ending and has_run else ending

    def _may_renew(self, reply: Reply) -> bool:
        if self.auth.type != "login":
            return reply.status != 401 and bool(self.auth.csrf and self.auth.csrf.endpoint)
        return self.state.has_worked or not self.state.pause_left

    def _refusal(self, plugin: Plugin, reply: Reply) -> Reply | Failure:
        if self.auth.type == "login" and not self.state.has_worked:
            # Some services answer a wrong password just as they answer a right one.
            self.state.pause()
            self.notes.append(
                f"{plugin.name} refuses even a new session. The account may lack the right, or "
                f"the username or password may be wrong: the user can {plugin.how_to_set_secrets}."
            )
        if reply.status >= 400:
            return reply
        return Failure(f"{plugin.name} asks for a login again, although Relay has logged in.")

    def _drop(self, session: LoginSession) -> None:
        if self.state.session is session:
            self.state.session = None

    async def _session(
        self, plugin: Plugin, refused: LoginSession | None, deadline: Deadline
    ) -> LoginSession | Failure:
        """Calls that wait together share one login, or its failure."""
        state, attempts = self.state, self.state.attempts
        if refused:
            self._drop(refused)
        try:
            async with asyncio.timeout_at(deadline.at):
                await state.lock.acquire()
        except TimeoutError:
            return _failure(plugin, "another call's login has not ended")
        try:
            if state.session:
                return state.session
            if state.failure and (state.attempts > attempts or state.pause_left):
                return self._with_pause(state.failure)
            session = LoginSession(self.auth, self.user)
            state.failure = await self._open(plugin, session, deadline)
            state.attempts += 1
            if state.failure:
                return self._with_pause(state.failure)
            state.session = session
            return session
        finally:
            state.lock.release()

    def _with_pause(self, failure: Failure) -> Failure:
        if not (seconds := math.ceil(self.state.pause_left)):
            return failure
        return Failure(f"{failure.reason} Relay will not try the same login for {seconds} s.")

    async def _open(
        self, plugin: Plugin, session: LoginSession, deadline: Deadline
    ) -> Failure | None:
        # Some services want a CSRF token for the login, and others give one only after it.
        failure = await self._fetch_csrf(plugin, session, deadline)
        if self.auth.type != "login":
            return failure
        before = session.csrf
        if refusal := await self._log_in(plugin, session, deadline):
            return refusal
        if session.csrf == before:
            return await self._fetch_csrf(plugin, session, deadline)
        return None

    async def _fetch_csrf(
        self, plugin: Plugin, session: LoginSession, deadline: Deadline
    ) -> Failure | None:
        csrf = self.auth.csrf
        if not csrf or not csrf.endpoint:
            return None
        request = login.page_request(plugin, login.address(plugin, csrf.endpoint))
        reply = await self.client.send(plugin, request, deadline, session=session)
        if isinstance(reply, Reply) and is_own(reply.url, request):
            session.set_csrf(login.csrf_in(csrf, reply))
        if session.csrf:
            return None
        why = reply.reason if isinstance(reply, Failure) else f"It answered {reply.status_line}."
        return Failure(f"Not sent: {plugin.name} gave no CSRF token at {csrf.endpoint}. {why}")

    async def _log_in(
        self, plugin: Plugin, session: LoginSession, deadline: Deadline
    ) -> Failure | None:
        auth, csrf = self.auth, session.csrf
        send = partial(self.client.send, plugin, deadline=deadline, session=session)
        request = login.login_request(plugin, auth, session)
        reply = await send(request, stops=_ends_login)
        if reply.status in _WANTS_CSRF and session.csrf and not csrf:
            reply = await send(login.login_request(plugin, auth, session), stops=_ends_login)
        if isinstance(reply, Failure):
            return _failure(plugin, reply.reason.rstrip("."))
        if how := login.rejection(plugin, auth, reply):
            return self._rejected(plugin, how)
        if reply.status >= 400 or reply.status == 301:
            return _failure(plugin, f"{auth.endpoint} answered {reply.status_line}")
        # The cookie may come only with the page that the login leads to.
        if (url := login.target(reply)) and is_own(url, request) and not session.has_cookie:
            await send(login.page_request(plugin, url))
        session.set_token(login.token_in(auth, reply))
        if auth.csrf:
            session.set_csrf(login.csrf_in(auth.csrf, reply))
        if auth.token and not session.token:
            return self._rejected(plugin, f"{reply.status_line}, with no token at `{auth.token}`")
        if not auth.token and not session.has_cookie:
            return self._rejected(plugin, f"{reply.status_line}, with no cookie")
        return None

    def _rejected(self, plugin: Plugin, how: str) -> Failure:
        self.state.pause()
        return Failure(
            f"Not sent: {plugin.name} refused the login ({how}). The username or password is "
            f"probably wrong; the user must {plugin.how_to_set_secrets}."
        )


def _ends_login(redirect: Reply) -> bool:
    return redirect.status <= 303


def _failure(plugin: Plugin, why: str) -> Failure:
    """Whatever became of the login, the call's own request did not run."""
    return Failure(f"Not sent: the login to {plugin.name} failed: {why}.")
