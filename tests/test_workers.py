import asyncio
import os
import signal
import threading

import pytest

from relay.workers import Processes, in_thread_of, is_large


@pytest.fixture
def processes():
    processes = Processes()
    processes.are_allowed = True
    yield processes
    processes.close()


async def test_work_waits_only_for_the_same_users():
    release = threading.Event()
    held = [asyncio.ensure_future(in_thread_of("al", release.wait, 60)) for _ in range(50)]
    later = asyncio.ensure_future(in_thread_of("al", release.is_set))
    assert await in_thread_of("bo", release.is_set) is False
    assert await asyncio.to_thread(release.is_set) is False
    release.set()
    assert await later is True
    await asyncio.gather(*held)


@pytest.mark.parametrize("value", ["x" * 60_000, [0] * 3000, [{"a": [1, 2]}] * 1000])
def test_a_value_is_large_by_its_text_or_its_parts(value):
    assert is_large({"value": value})


def test_a_usual_value_is_not_large():
    assert not is_large({"title": "Milk", "tags": ["a", "b"], "count": 2})


def test_no_process_is_started_unasked():
    assert Processes().run(os.getpid) == os.getpid()


def test_a_process_is_used_again_and_replaced_when_it_dies(processes):
    first = processes.run(os.getpid)
    assert first != os.getpid()
    assert processes.run(os.getpid) == first
    os.kill(first, signal.SIGKILL)
    assert processes.run(len, "abc") == 3
    assert processes.run(os.getpid) not in (first, os.getpid())


def test_an_error_in_a_process_reaches_the_caller(processes):
    with pytest.raises(ValueError, match="invalid literal"):
        processes.run(int, "x")
