"""Counts requests against rate limits: in this process, or in Redis for all replicas."""

import hashlib
import logging
import math
import re
import time
from functools import cached_property
from typing import TYPE_CHECKING

from relay import extras
from relay.errors import RelayError

if TYPE_CHECKING:
    from limits.aio.strategies import RateLimiter

_REST_SECONDS = 10
_URL = r"rediss?://(.*@)?([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/\d*)?(\?.*)?"


class RateLimits:
    def __init__(self, redis: str | None) -> None:
        self._url = redis and redis.replace("valkey", "redis", redis.startswith("valkey"))
        if self._url and not re.fullmatch(_URL, self._url):
            raise RelayError("Redis or Valkey is named by a URL such as redis://HOST:6379.")
        if self._url:
            extras.require("server", "Redis", "redis")
        self._down_until = 0.0

    async def wait_for(self, rate: str | None, *subject: str) -> int:
        """Counts one, and returns 0; or else the seconds until there is room for it."""
        if not rate:
            return 0
        # Imported late, here and below: without a limit, nothing needs it.
        from limits.errors import StorageError

        key = hashlib.sha256(repr(subject).encode()).hexdigest()[:32]
        if self._url and time.monotonic() > self._down_until:
            try:
                return await _wait(self._shared, rate, key)
            except StorageError:
                # A limit that is too loose for a while is better than a server that is down.
                self._down_until = time.monotonic() + _REST_SECONDS
                logging.getLogger("relay").warning(
                    "Redis does not answer; counting in this process"
                )
        return await _wait(self._local, rate, key)

    @cached_property
    def _shared(self) -> "RateLimiter":
        from limits.aio import storage, strategies

        redis = storage.RedisStorage(
            f"async+{self._url}",
            implementation="redispy",
            key_prefix="relay",
            wrap_exceptions=True,
            socket_timeout=1,
            socket_connect_timeout=1,
        )
        return strategies.MovingWindowRateLimiter(redis)

    @cached_property
    def _local(self) -> "RateLimiter":
        from limits.aio import storage, strategies

        return strategies.MovingWindowRateLimiter(storage.MemoryStorage())


async def _wait(limiter: "RateLimiter", rate: str, key: str) -> int:
    from limits import parse

    if await limiter.hit(limit := parse(rate), key):
        return 0
    window = await limiter.get_window_stats(limit, key)
    return max(math.ceil(window.reset_time - time.time()), 1)
