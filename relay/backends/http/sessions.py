"""Each user's session with each plugin. They are kept in memory alone."""

import asyncio
import time
from dataclasses import dataclass, field

from relay.manifest.model import Command
from relay.manifest.plugin import Plugin
from relay.net.exchange import Failure
from relay.net.session import LoginSession

_FIRST_PAUSE, _LONGEST_PAUSE = 60, 3600


@dataclass
class LoginState:
    made_of: object = field(repr=False)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    session: LoginSession | None = None
    attempts: int = 0
    failure: Failure | None = None
    """Of the latest attempt."""
    has_worked: bool = False
    """Whether the API has ever accepted one of these sessions."""
    _pause: float = 0
    _paused_until: float = 0

    @property
    def pause_left(self) -> float:
        return max(self._paused_until - time.monotonic(), 0)

    def pause(self) -> None:
        """Services lock an account after a few wrong passwords."""
        if not self.pause_left:
            self._pause = min(self._pause * 2 or _FIRST_PAUSE, _LONGEST_PAUSE)
            self._paused_until = time.monotonic() + self._pause

    def worked(self) -> None:
        self.has_worked, self._pause = True, 0
        if self.session:
            self._paused_until = 0


class PluginSessions:
    def __init__(self) -> None:
        self._states: dict[tuple[str, str], LoginState] = {}

    def of(self, user: str, plugin: Plugin) -> LoginState:
        """A session ends when anything that it was made from changes."""
        made_of = (
            plugin.base_url(Command()),
            plugin.manifest.auth,
            plugin.headers,
            dict(plugin.secrets),
            plugin.certificate,
        )
        state = self._states.get((user, plugin.name))
        if state is None or state.made_of != made_of:
            state = self._states[user, plugin.name] = LoginState(made_of)
        return state
