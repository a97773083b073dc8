"""Calls that finish later."""

import pytest

from tests.support import reply, sent

JOB = {
    "method": "POST",
    "poll": {"endpoint": "/jobs/{id}", "until": "state == 'done'"},
    "response": {"failed": "state == 'failed'"},
}
RUNNING = {"id": "a/b", "state": "running"}


@pytest.mark.parametrize(("state", "status"), [("done", "ok"), ("failed", "failed")])
async def test_a_job_is_followed_to_its_end(exchange, api, state, status):
    result = await exchange(reply(RUNNING, 202), reply(RUNNING), reply({"state": state}), **JOB)
    assert result.status == status
    assert state in result.text
    assert [(r.method, r.url.raw_path) for r in sent(api)[1:]] == [("GET", b"/jobs/a%2Fb")] * 2


async def test_a_job_that_does_not_end_is_not_a_success(exchange, api):
    result = await exchange(lambda _: reply(RUNNING, 202), timeout=0.3, **JOB)
    assert result.status == "unknown"
    assert "a/b" in result.text
    assert "may not have finished" in (await exchange(reply({}, 202), method="POST")).text


async def test_a_job_at_a_location(exchange):
    done = await exchange(reply({}, 202, Location="/j/1"), reply({"a": 1}), method="POST", poll={})
    assert done.text == "a: 1"
    away = await exchange(reply({}, 202, Location="https://other.example/"), method="POST", poll={})
    assert away.status == "unknown"
