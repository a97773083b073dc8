"""Finding and reading manifest files."""

import pytest

from relay import Limits, Relay, RelayError
from tests.support import FIXTURES

TASKS = (FIXTURES / "tasks.json").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
async def test_a_file_from_a_windows_editor(tmp_path, encoding):
    path = tmp_path / "tasks.JSON"
    path.write_bytes(TASKS.replace("\n", "\r\n").replace('"GET"', '"get"').encode(encoding))
    relay = Relay.load(tmp_path)
    assert relay.prompt() == Relay.load(FIXTURES / "tasks.json").prompt()
    assert (
        str((await relay.preview("!tasks list-tasks")).request)
        == "GET https://tasksapp.com/v1/tasks?limit=5"
    )


def test_sources_that_cannot_be_used(tmp_path):
    with pytest.raises(RelayError, match="did you mean `tasks`"):
        Relay.load("taks")
    with pytest.raises(RelayError, match=r"no \.json"):
        Relay.load(tmp_path)
    with pytest.raises(RelayError, match="both named `tasks`"):
        Relay.load("tasks", FIXTURES / "tasks.json")
    with pytest.raises(RelayError, match="larger than 100 bytes"):
        Relay.load("tasks", limits=Limits(file_bytes=100))
