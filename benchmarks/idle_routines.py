"""The CPU that `relay serve` uses while nothing is due, with no routines and with a thousand.

The servers run side by side, each on its own SQLite, and are measured over the same minute. Each
routine has a daily schedule. One has just been run, as on a server that is in use.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import httpx
import instant
import psutil

COUNTS = (0, 1000)
SETTLE_SECONDS, SECONDS = 45, 60


@contextmanager
def server_with(count: int, model: str) -> Iterator[psutil.Process]:
    command = [sys.executable, "-m", "relay", "serve", "--port", "0", "-p", "tasks"]
    command += ["-m", "m", "--base-url", model]
    with tempfile.TemporaryDirectory() as home:
        environ = {**os.environ, "RELAY_HOME": home, "RELAY_API_KEY": "key"}
        with subprocess.Popen(command, env=environ, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                add_routines(process.stdout.readline().split()[1], count)
                yield psutil.Process(process.pid)
            finally:
                process.terminate()


def add_routines(server: str, count: int) -> None:
    hour = (datetime.now(UTC).hour + 12) % 24
    routine = {"name": "Due", "prompt": "!tasks list-tasks", "zone": "UTC"}
    key = {"Authorization": "Bearer key"}
    with httpx.Client(base_url=f"{server}api", headers=key, timeout=60) as client:
        for number in range(count):
            made = client.post(
                "/routines", json=routine | {"schedule": f"{number % 60} {hour} * * *"}
            )
            path = f"/routines/{made.raise_for_status().json()['id']}"
        if count:
            client.post(f"{path}/run").raise_for_status()
            while client.get(f"{path}/runs").json()[0]["status"] in ("waiting", "running"):
                time.sleep(0.2)


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return float(times.user + times.system)


if __name__ == "__main__":
    with instant.serving() as model, ExitStack() as stack:
        servers = [stack.enter_context(server_with(count, model)) for count in COUNTS]
        time.sleep(SETTLE_SECONDS)
        before = [cpu_seconds(server) for server in servers]
        time.sleep(SECONDS)
        for count, server, start in zip(COUNTS, servers, before, strict=True):
            print(f"{count} routines: {(cpu_seconds(server) - start) / SECONDS:.2%} of a core")
