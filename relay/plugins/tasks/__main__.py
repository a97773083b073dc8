"""Serves the task list on its own: `python -m relay.plugins.tasks`."""

import argparse
from pathlib import Path

from relay.plugins.tasks.app import create_app

parser = argparse.ArgumentParser(description="A task list on loopback, with no sign-in.")
parser.add_argument("--port", type=int, default=8001)
parser.add_argument("--database", type=Path, default=Path("tasks.db"))
options = parser.parse_args()

try:
    import uvicorn
except ModuleNotFoundError:
    parser.exit(1, "Serving needs the `server` extra: install bang-relay[server].\n")

uvicorn.run(create_app(options.database), host="127.0.0.1", port=options.port)
