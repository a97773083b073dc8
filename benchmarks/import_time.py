"""The time to import the package, to import its client, and to be ready: Relay beside utcp."""

import os
import statistics
import subprocess
import sys

STATEMENTS = (
    "import relay",
    "import utcp",
    "from relay import Relay",
    "from utcp.utcp_client import UtcpClient",
    # Both put off some imports until they are used, so both are also timed up to that point.
    "from relay import Relay; Relay.load('weather').prompt(); import relay.net.transport",
    "import asyncio, utcp.utcp_client as u; asyncio.run(u.UtcpClient.create())",
)
TIMED = "import time; t = time.perf_counter(); {}; print((time.perf_counter() - t) * 1000)"


def milliseconds(statement: str) -> float:
    # An installed package is compiled, so a checkout must be allowed to be.
    environ = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    return float(
        subprocess.check_output(
            [sys.executable, "-c", TIMED.format(statement)], env=environ, stderr=subprocess.DEVNULL
        )
    )


if __name__ == "__main__":
    rounds = [list(map(milliseconds, STATEMENTS)) for _ in range(10)]
    for statement, times in zip(STATEMENTS, zip(*rounds[1:], strict=True), strict=True):
        print(f"{statistics.median(times):6.1f} ms  {statement}")
