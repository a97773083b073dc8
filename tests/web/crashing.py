"""`relay`, but killed at the point that `CRASH_AFTER` names.

That is the class of a message that was just committed; or `finish` or `before finish`, for an
agent's job.
"""

import asyncio
import os
import signal

from relay.cli.main import main
from relay.memory import jobs
from relay.store.conversations import StoredConversation

commit, finish, alone = StoredConversation._commit, jobs.finish, asyncio.Lock()  # noqa: SLF001, RUF100


def reach(*points):
    if os.environ["CRASH_AFTER"] in points:
        os.kill(os.getpid(), signal.SIGKILL)


async def commit_and_die(self, new):
    await commit(self, new)
    reach(*(type(message).__name__ for message in new))


async def finish_and_die(*arguments):
    async with alone:
        reach("before finish")
        await finish(*arguments)
        reach("finish")


StoredConversation._commit, jobs.finish = commit_and_die, finish_and_die  # noqa: SLF001, RUF100
main()
