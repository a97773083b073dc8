"""One large description, through Relay and through fastmcp. Each step is a process of its own.

Usage: benchmarks/run large_catalog SPEC, such as `generated/api.github.com.json` from the npm
package `@octokit/openapi`.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FASTMCP = """
import asyncio, json, sys, httpx2
from fastmcp import FastMCP
server = FastMCP.from_openapi(json.load(open(sys.argv[1])), httpx2.AsyncClient())
tools = [tool.to_mcp_tool() for tool in asyncio.run(server.list_tools())]
print(json.dumps([[t.name, t.description, t.input_schema] for t in tools], separators=(",", ":")))
"""
LOAD = """
import sys, time
from relay import Relay
began = time.perf_counter()
prompt = Relay.load(sys.argv[1]).prompt()
print(f"{time.perf_counter() - began:.2f} s", prompt, sep="\\n", end="")
"""


def measured(*arguments: str) -> tuple[str, str]:
    """The median time and the peak memory of three runs, and the output."""
    seconds, peaks = [], []
    for _ in range(3):
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as process:
            output = process.stdout.read() if process.stdout else ""
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, arguments
        seconds.append(time.perf_counter() - began)
        peaks.append(usage.ru_maxrss / 1000)
    return f"{statistics.median(seconds):.2f} s, {max(peaks):.0f} MB", output


def main(spec: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        manifest = str(Path(folder) / "big.json")
        importing, _ = measured("-m", "relay", "import", spec, "-o", manifest, "--force")
        loading, printed = measured("-c", LOAD, manifest)
    itself, _, prompt = printed.partition("\n")
    peer, tools = measured("-c", FASTMCP, spec)
    # Only now, or the tokenizer's memory would count towards each child's peak.
    from counting import count

    print(f"relay import: {importing}")
    print(f"relay load and prompt: {loading} ({itself} after start-up), {count(prompt):,} tokens")
    print(f"fastmcp: {peer}, {count(tools):,} tokens")


if __name__ == "__main__":
    main(sys.argv[1])
