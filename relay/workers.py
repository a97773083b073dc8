"""Heavy work away from the event loop, so that one user's cannot hold up another's turn."""

import asyncio
import contextvars
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")
QUICK_CHARS = 50_000
"""Less text than this is dealt with sooner than it is handed to a thread."""
_QUICK_VALUES = 2000
_MOST_PROCESSES = 4
_threads = WeakValueDictionary[str, ThreadPoolExecutor]()


async def in_thread_of(user: str, work: Callable[..., T], *arguments: Any) -> T:
    """Each user has one thread. More would end no sooner, and each competes with the loop."""
    thread, context = _threads.setdefault(user, ThreadPoolExecutor(1)), contextvars.copy_context()
    future = thread.submit(context.run, work, *arguments)
    # The thread lasts for as long as it has work, also if nobody waits for that any more.
    future.add_done_callback(lambda _: thread)
    return await asyncio.wrap_future(future)


async def computed(user: str, is_heavy: bool, work: Callable[..., T], *arguments: Any) -> T:
    return await in_thread_of(user, work, *arguments) if is_heavy else work(*arguments)


def is_large(value: Any) -> bool:
    """Of a JSON value. It looks at no more of it than a small one has."""
    found, chars = [value], 0
    for one in found:
        if isinstance(one, str):
            chars += len(one)
        elif isinstance(one, list | Mapping):
            if len(found) + len(one) > _QUICK_VALUES:
                return True
            found += one if isinstance(one, list) else one.values()
    return chars > QUICK_CHARS


class Processes:
    """For work that keeps Python's interpreter lock for seconds, which a thread would not free."""

    def __init__(self) -> None:
        self.are_allowed = False
        """Only Relay's own server starts processes. A host's program may not expect any."""
        self._idle: list[subprocess.Popen[bytes]] = []
        self._room = threading.Semaphore(_MOST_PROCESSES)

    def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Blocks, so call it from a thread. `work` is a pure function of a module."""
        if self.are_allowed:
            with self._room, suppress(OSError, EOFError, pickle.UnpicklingError):
                return self._run_apart(work, arguments)
        # If the process failed, this gives the result or the true error.
        return work(*arguments)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().communicate()

    def _run_apart(self, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        try:
            process = self._idle.pop()
        except IndexError:
            process = _started()
        assert process.stdin and process.stdout
        try:
            pickle.dump((work, arguments), process.stdin)
            process.stdin.flush()
            result: T = pickle.load(process.stdout)
        except BaseException:
            with process:
                process.kill()
            raise
        self._idle.append(process)
        return result


processes = Processes()


def _started() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )


def _work() -> None:
    """Ends when its input does, so it cannot outlive the server."""
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    if sys.platform != "win32":
        os.nice(10)
    with suppress(EOFError):
        while True:
            work, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(work(*arguments), results)
            results.flush()


if __name__ == "__main__":
    _work()
