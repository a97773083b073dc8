"""Runs the command line in a process of its own, for tests that kill one or need several.

Importing takes a new interpreter seconds, so each process is forked from one that has imported
these modules and done nothing else. A `fresh` one starts from nothing, as a user's does.
"""

import asyncio
import gc
import multiprocessing
import os
import runpy
import sys

from relay.web import create_app  # noqa: F401 (for the forks)
from tests.support.commands import Finished

# What the relay loads late, and each process would load again.
_LATE = [
    "alembic.command",
    "dbos",
    "httpcore2",
    "mcp.server",
    "openai.resources.chat.completions.completions",
    "psycopg",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "trafilatura",
    "uvicorn",
]
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, *_LATE])
_LOOK_SECONDS = 0.01


class Process:
    """`python -m MODULE ARGUMENTS`, with its output kept in `folder`."""

    def __init__(self, folder, arguments, environ, *, module="relay", fresh=False):
        self._out, self._err = folder / "out", folder / "err"
        self._out.touch()
        self._err.touch()
        stdin, self._stdin = _FORKS.Pipe(duplex=False)
        command = module, [str(argument) for argument in arguments], {**os.environ, **environ}
        self._process = _FORKS.Process(
            target=_become, args=(*command, fresh, stdin, self._out, self._err)
        )
        with stdin:
            self._process.start()

    @property
    def err(self):
        return self._err.read_text("utf-8")

    def kill(self):
        self._process.kill()

    def terminate(self):
        self._process.terminate()

    async def first_line(self):
        while True:
            was_alive = self._process.is_alive()
            line, end, _ = self._out.read_text("utf-8").partition("\n")
            if end:
                return line
            assert was_alive, self.err
            await asyncio.sleep(_LOOK_SECONDS)

    async def wait(self):
        """Returns the exit code, which is negative for a signal."""
        while self._process.is_alive():
            await asyncio.sleep(_LOOK_SECONDS)
        return self._process.exitcode

    async def finish(self, stdin=""):
        with self._stdin:
            if stdin:
                os.write(self._stdin.fileno(), stdin.encode())
        code = await self.wait()
        assert "Traceback" not in self.err, self.err
        return Finished(code, self._out.read_text("utf-8"), self.err)


def _become(module, arguments, environ, fresh, stdin, out, err):
    gc.freeze()  # Or the first collection would copy every page that the fork shares.
    os.environ.clear()
    os.environ.update(environ)
    os.dup2(stdin.fileno(), 0)
    for number, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    if fresh:
        os.execv(sys.executable, [sys.executable, "-m", module, *arguments])
    sys.argv = [module, *arguments]
    with open(0, encoding="utf-8") as sys.stdin:
        runpy.run_module(module, run_name="__main__")
