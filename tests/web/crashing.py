"""`relay`, but killed straight after it commits a message of the class `CRASH_AFTER`."""

import os
import signal

from relay.cli.main import main
from relay.store.conversations import StoredConversation

commit = StoredConversation._commit


async def commit_and_die(self, new):
    await commit(self, new)
    if any(type(message).__name__ == os.environ["CRASH_AFTER"] for message in new):
        os.kill(os.getpid(), signal.SIGKILL)


StoredConversation._commit = commit_and_die
main()
