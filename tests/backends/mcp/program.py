"""An MCP server on standard input that goes on when its input ends, as some do."""

import json
import os
import sys
import time
from pathlib import Path

READ = {"readOnlyHint": True}
TOOLS = [
    {"name": "pid", "inputSchema": {"type": "object"}, "annotations": READ},
    {"name": "crash", "inputSchema": {"type": "object"}},
]

for line in sys.stdin:
    message = json.loads(line)
    method, params = message["method"], message.get("params", {})
    if "id" not in message:
        continue
    answer = {"error": {"code": -32601, "message": "No such method"}}
    if method == "server/discover" and "fragile" in sys.argv:
        sys.exit("What is that?")
    if method == "initialize":
        about = {"serverInfo": {"name": "program", "version": "1"}, "capabilities": {"tools": {}}}
        answer = {"result": {"protocolVersion": "2025-06-18", **about}}
    if method == "tools/list":
        answer = {"result": {"tools": TOOLS}}
    if method == "tools/call" and params["name"] == "crash":
        with Path("crashes").open("a") as crashes:
            crashes.write("x")
        sys.exit("The disk is on fire")
    if method == "tools/call":
        answer = {"result": {"content": [{"type": "text", "text": str(os.getpid())}]}}
    sys.stdout.write("A line of noise\n")
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}) + "\n")
    sys.stdout.flush()
if "stubborn" in sys.argv:
    time.sleep(30)
