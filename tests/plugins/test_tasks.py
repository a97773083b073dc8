import asyncio
from datetime import date, datetime
from zoneinfo import ZoneInfo

import httpx
import pytest

from relay import Assistant, Conversation, Relay
from relay.plugins.tasks.app import create_app
from relay.plugins.tasks.due import parse_due
from relay.testing import ScriptedModel

ZONE = ZoneInfo("America/New_York")
NOW = datetime(2026, 12, 23, 13, 0, tzinfo=ZONE)  # A Wednesday.


def at(day, hour, minute=0):
    return datetime(2026, 12, day, hour, minute, tzinfo=ZONE)


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("today", date(2026, 12, 23)),
        ("Tomorrow at 5pm", at(24, 17)),
        ("friday", date(2026, 12, 25)),
        ("on monday at 9am", at(28, 9)),
        ("Wednesday 5pm", at(23, 17)),
        ("Wednesday 9am", at(30, 9)),
        ("next wednesday", date(2026, 12, 30)),
        ("in 2 hours", at(23, 15)),
        ("17:30", at(23, 17, 30)),
        ("jan 15", date(2027, 1, 15)),
        ("2027-01-02", date(2027, 1, 2)),
        ("15/01/2027", date(2027, 1, 15)),
        ("2026-12-24T15:00:00Z", at(24, 10)),
        ("2026-12-24 15:00", at(24, 15)),
    ],
)
def test_due_dates(text, due):
    assert parse_due(text, NOW) == due


@pytest.mark.parametrize("text", ["monday at 9", "01/02/2027", "3/4", "whenever", "2027-02-30"])
def test_unclear_dates_are_refused(text):
    with pytest.raises(ValueError, match=text):
        parse_due(text, NOW)


async def test_today_is_the_users_day_and_pages_lead_on(tmp_path):
    app = create_app(tmp_path / "t.db", clock=NOW.astimezone)
    headers = {"Relay-Time-Zone": ZONE.key}
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), headers=headers) as client:
        for name, due in [("Late", "today 11pm"), ("Later", "tomorrow"), ("Old", "2026-12-01")]:
            await client.post("http://t/tasks", json={"name": name, "due": due})
        pages = [(await client.get(f"http://t/tasks?limit=1&page={n}")).text for n in (1, 2)]
        overdue = (await client.get("http://t/tasks?due=overdue")).text
    old = "Task 3: Old\nStatus: to do\nDue: Tuesday, 2026-12-01"
    assert overdue == f"1 task is overdue:\n\n{old}"
    assert pages == [
        f"2 tasks are due today:\n\n{old}\n\n1 more: ask again with page=2.",
        "2 tasks are due today:\n\nTask 1: Late\nStatus: to do\nDue: today, 2026-12-23 23:00\n\n"
        "1 more after today (due=later).",
    ]


async def test_a_task_is_checked_off_by_its_name():
    async def run(line):
        return (await Relay.load("tasks").execute(f"!tasks {line}", approve=True)).text

    for name in ("Tea", "Milk", "Milk"):
        await run(f"add-task name={name}")
    assert "Task 1: Tea\nStatus: completed" in await run("check-off name=tea")
    assert '2 items match "milk"' in await run("check-off name=Milk")


async def test_a_task_from_start_to_end():
    async def run(line):
        return (await Relay.load("tasks").execute(f"!tasks {line}", approve=True)).text

    assert "Task 1: Bob'); DROP" in await run('add-task name="Bob\'); DROP"')
    assert "Status: completed" in await run("complete-task 1")
    assert await run("list-tasks") == "No tasks are due today."
    assert "Task 1" in await run("list-tasks completed=true")
    assert await run("delete-task 1") == "Deleted task 1: Bob'); DROP"
    assert "Task 2" in await run("add-task name=Next")
    assert "404 Not Found: There is no task 1." in await run("complete-task 1")
    assert "is not a date" in await run("add-task name=x due=whenever")


async def test_each_user_has_their_own_tasks():
    assistant = Assistant(ScriptedModel(), Relay.load("tasks"))
    await assistant.ask("!tasks add-task name=Secret", Conversation(user="añn"), approve=True)
    assert "Secret" in (await assistant.ask("!list-tasks", Conversation(user="añn"))).text
    assert "Secret" not in (await assistant.ask("!list-tasks", Conversation(user="bo"))).text


async def test_tasks_added_at_once_get_numbers_of_their_own(database):
    async with Relay.load("tasks", database=database) as relay:
        calls = (
            relay.execute(f"!tasks add-task name=n{n} due=tomorrow", approve=True)
            for n in range(12)
        )
        assert len({result.text.split(":")[0] for result in await asyncio.gather(*calls)}) == 12
        assert "12 tasks" in (await relay.execute("!tasks list-tasks due=tomorrow")).text
