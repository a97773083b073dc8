"""Serves the task list on its own: `python -m relay.plugins.tasks`."""

import argparse
from pathlib import Path

from relay import extras

parser = argparse.ArgumentParser(description="A task list on loopback, with no sign-in.")
parser.add_argument("--port", type=int, default=8001)
parser.add_argument("--database", type=Path, default=Path("tasks.db"))
options = parser.parse_args()

if advice := extras.missing("server", "Serving"):
    parser.exit(1, f"{advice}\n")

import uvicorn  # noqa: E402

from relay.plugins.tasks.app import create_app  # noqa: E402

uvicorn.run(create_app(options.database), host="127.0.0.1", port=options.port)
