"""Starts real services on loopback, with everything that calls out switched off."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import httpx
import pytest

from tests.support import free_port


def program(name):
    if path := shutil.which(name):
        return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on the PATH")


def wait_until(ready, what):
    for _ in range(600):
        try:
            if ready():
                return
        except httpx.TransportError:
            pass
        time.sleep(0.1)
    pytest.fail(f"{what} did not come up")


@contextmanager
def running(command, url, folder, **options):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, **options)
    try:
        wait_until(lambda: httpx.get(url).status_code < 500, command[0])
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def prometheus(folder):
    """It watches itself as the job `prometheus`, and a closed port as the job `billing`."""
    address = f"127.0.0.1:{free_port()}"
    jobs = {"prometheus": address, "billing": f"127.0.0.1:{free_port()}"}
    (folder / "prometheus.yml").write_text(
        "global: {scrape_interval: 1s}\nscrape_configs:\n"
        + "".join(
            f"- {{job_name: {job}, static_configs: [{{targets: ['{target}']}}]}}\n"
            for job, target in jobs.items()
        )
    )
    url = f"http://{address}"
    with running([program("prometheus"), "--web.listen-address", address], url, folder):

        def scraped():
            reply = httpx.get(f"{url}/api/v1/query?query=up")
            return reply.is_success and len(reply.json()["data"]["result"]) == 2

        wait_until(scraped, "Prometheus's first scrape")
        yield url
