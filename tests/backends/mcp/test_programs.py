"""The life of a server that Relay starts."""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from relay import Relay
from tests.support.commands import succeed
from tests.support.routes import client_of, say

PROGRAM = Path(__file__).with_name("program.py")


def servers(*arguments):
    entry = {"command": sys.executable, "args": ["-S", str(PROGRAM), *arguments]}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"local": entry}}))
    return "mcp.json"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


async def pid_of(relay):
    return int((await relay.execute("!local pid")).text)


async def until_ended(pid):
    async with asyncio.timeout(20):
        while is_running(pid):
            await asyncio.sleep(0.02)


async def test_calls_share_one_process():
    async with Relay.load(servers()) as relay:
        assert await pid_of(relay) == await pid_of(relay)


async def test_a_program_ends_with_the_relay():
    async with Relay.load(servers()) as relay:
        pid = await pid_of(relay)
        assert is_running(pid)
    assert not is_running(pid)


async def test_a_program_that_ignores_the_end_of_its_input_ends_with_the_command():
    pid = int((await succeed("call", "!local pid", "-p", servers("stubborn"))).out)
    assert not is_running(pid)


@pytest.mark.parametrize("how", ["terminate", "kill"])
async def test_a_program_ends_with_the_server(launch, how):
    server = await launch("-p", Path(servers()).absolute())
    async with client_of(server) as client:
        pid = int((await say(client, "!local pid"))["text"])
    assert is_running(pid)
    getattr(server, how)()
    await until_ended(pid)


async def test_a_write_that_crashes_the_program_is_unknown_and_not_sent_again():
    async with Relay.load(servers()) as relay:
        result = await relay.execute("!local crash", approve=True)
        assert result.status == "unknown"
        assert "The disk is on fire" in result.text
        assert is_running(await pid_of(relay))
    assert Path("crashes").read_text() == "x"


async def test_a_program_that_died_between_calls_is_started_again():
    async with Relay.load(servers()) as relay:
        first = await pid_of(relay)
        os.kill(first, signal.SIGKILL)
        await until_ended(first)
        await asyncio.sleep(0.2)
        assert await pid_of(relay) != first


async def test_a_program_that_crashes_when_asked_for_its_revisions_gets_the_handshake():
    async with Relay.load(servers("fragile")) as relay:
        assert is_running(await pid_of(relay))
