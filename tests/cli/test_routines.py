"""`relay routine`."""

import hashlib
import hmac
import re

import httpx
import pytest

from tests.support import chat_server
from tests.support.commands import cli, succeed
from tests.support.waiting import until

DAILY = ("Due", "What is due?", "--schedule", "0 8 * * *", "--zone", "Asia/Tokyo")


async def routine(*arguments, **options):
    return (await succeed("routine", *arguments, **options)).out


def address_in(text):
    return re.search(r"http\S+", text)[0]


async def test_a_routine_from_its_making_to_its_removal():
    added = await succeed("routine", "add", *DAILY, "--allow", "tasks add-task")
    assert "relay serve" in added.err
    assert "At 08:00 (Asia/Tokyo)  next: " in await routine("list")
    await routine("pause", "Due")
    assert "paused: You paused it." in await routine("list")
    await routine("resume", "Due")
    edited = await routine("edit", "Due", "--schedule", "30 9 * * *")
    assert "At 09:30 (Asia/Tokyo)" in edited
    assert "tasks add-task" in edited
    assert "tasks add-task" not in await routine("edit", "Due", "--allow", "")
    assert "Next" not in await routine("edit", "Due", "--webhook")
    await routine("remove", "Due")
    assert await routine("list") == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("x", "Go"), "needs one trigger"),
        (("x", "Go", "--webhook", "--reminders"), "needs one trigger"),
        (("x", "Go", "--schedule", "daily"), "five fields"),
        (("x", "Go", "--webhook", "--allow", "tasks nothing"), "cannot be allowed"),
        (("x", "Go", "--webhook", "--signed"), "standard input"),
        (("x", "Go", "--webhook", "--zone", "Mars"), "not a time zone"),
        (("x" * 101, "Go", "--webhook"), "`name`"),
    ],
)
async def test_a_faulty_routine_is_not_stored(arguments, cause):
    assert cause in (await cli("routine", "add", *arguments)).err
    assert await routine("list") == ""


async def test_a_name_that_two_routines_share_removes_neither():
    for _ in "ab":
        await routine("add", *DAILY)
    assert "Give an id" in (await cli("routine", "remove", "Due")).err
    await routine("remove", (await routine("list")).split()[0])
    assert (await routine("list")).count("Due") == 1


@pytest.mark.parametrize(
    ("options", "start"),
    [
        (("--public-url", "https://relay.example/a/"), "https://relay.example/a/hooks/"),
        (("--host", "::", "--port", "81"), "http://[::1]:81/hooks/"),
    ],
)
async def test_the_address_is_the_servers(options, start):
    assert address_in(await routine("add", "x", "Go", "--webhook", *options)).startswith(start)


async def test_a_server_does_the_work(launch, serve):
    hook = ("Tea", "!tasks add-task name=Tea", "--webhook", "--allow", "tasks add-task")
    added = await routine("add", *hook, "--signed", stdin="hush\n")
    assert "hush" not in added
    await routine("run", "Tea")
    assert "relay serve" in (await cli("routine", "run", "Tea")).err
    server = await launch("--model", "m", "--base-url", await serve(chat_server()))
    old = address_in(await routine("show", "Tea", "--port", server.port))
    new = address_in(await routine("new-address", "Tea", "--port", server.port))
    signed = {"X-Signature": hmac.new(b"hush", b"", hashlib.sha256).hexdigest()}
    async with httpx.AsyncClient(trust_env=False) as client:
        assert (await client.post(old, headers=signed)).status_code == 404
        assert (await client.post(new)).status_code == 403
        assert (await client.post(new, headers=signed)).status_code == 202

    async def both_are_done():
        return (await routine("runs", "Tea")).count("done") == 2

    await until(both_are_done)


async def test_only_a_person_approves_what_a_run_was_not_given(launch, serve):
    await succeed("chat", "!tasks list-tasks")
    await routine("add", "Tea", "!tasks add-task name=Tea", "--webhook")
    run = (await routine("run", "Tea")).strip()
    model = ("--model", "m", "--base-url", await serve(chat_server()))
    await launch(*model)

    async def is_waiting():
        return "needs approval" in await routine("runs", "Tea")

    await until(is_waiting)
    resume = ("chat", *model, "--json", "--resume")
    assert run not in (await cli(*resume, "last")).out
    assert (await cli(*resume, run, "--yes")).code == 1
    assert (await cli(*resume, run, stdin="y\n")).code == 0
