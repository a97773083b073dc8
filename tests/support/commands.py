"""Runs the command line in this process."""

import asyncio
import io
import logging
import os
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from relay.cli.main import main

_running = threading.Lock()


@dataclass
class Finished:
    code: int
    out: str
    err: str


class CommandError(Exception):
    """Its message is what the command wrote to standard error."""


async def cli(*arguments, stdin="", **environ):
    """On a thread, so that the test's own servers go on answering."""
    finished = await asyncio.to_thread(_run, arguments, stdin, environ)
    assert "Traceback" not in finished.err, finished.err
    return finished


async def succeed(*arguments, **options):
    """As `cli`, but a command that reports a fault raises `CommandError`."""
    finished = await cli(*arguments, **options)
    if finished.code == 1:
        raise CommandError(finished.err)
    assert finished.code == 0, finished.err
    return finished


def _run(arguments, stdin, environ):
    argv = ["relay", *map(str, arguments)]
    out, err, code = _stream(), _stream(), 0
    with (
        _alone(),
        patch.dict(os.environ, environ),
        patch.multiple(sys, argv=argv, stdin=_stream(stdin), stdout=out, stderr=err),
        _logging_to(err),
    ):
        try:
            main()
        except SystemExit as end:
            code = end.code or 0
    return Finished(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def _stream(text=""):
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", write_through=True)


@contextmanager
def _alone():
    if not _running.acquire(blocking=False):
        raise RuntimeError("Commands would share streams; use `spawn` to run several at once.")
    try:
        yield
    finally:
        _running.release()


@contextmanager
def _logging_to(stream):
    """Warnings reach standard error in a real process, but here pytest would take them."""
    handler = logging.StreamHandler(stream)
    handler.setLevel(logging.WARNING)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
