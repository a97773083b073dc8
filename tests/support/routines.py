"""A client's steps with routines."""

from tests.support.waiting import until

HOOK = {"name": "Alerts", "prompt": "File it", "webhook": True, "allow": ["desk create"]}


async def make(client, **fields):
    reply = await client.post("/routines", json=fields)
    assert reply.is_success, reply.text
    return reply.json()


def deliver(client, routine, body="{}", **headers):
    return client.post(
        routine["webhook_url"], content=body, headers={"Authorization": "", **headers}
    )


async def runs_of(client, routine):
    """Oldest first."""
    return (await client.get(f"/routines/{routine['id']}/runs?limit=1000")).json()[::-1]


async def runs_in(client, routine, *statuses):
    async def probe():
        runs = await runs_of(client, routine)
        return runs if [run["status"] for run in runs] == list(statuses) else None

    return await until(probe)


async def ended_runs(client, routine, least=1):
    """Once there are that many, and none is left to go on by itself."""

    async def probe():
        runs = await runs_of(client, routine)
        is_busy = any(run["status"] in ("waiting", "running") for run in runs)
        return runs if len(runs) >= least and not is_busy else None

    return await until(probe, 90)
