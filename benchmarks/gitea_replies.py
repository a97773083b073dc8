"""Saves the replies of a real Gitea, which must be on the PATH, for `tokens` to count.

Usage: benchmarks/run gitea_replies FOLDER
"""

import base64
import random
import sys
from pathlib import Path

import httpx

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))
from tests.support.services import PASSWORD, gitea  # noqa: E402

REPO = "/repos/ada/shop"
OF_REPO = "issues issues/1 issues/comments issues/1/timeline labels milestones commits branches"
READS = ["/user", "/user/repos", "/users/search", "/repos/search", "/notifications", REPO]
READS += [f"{REPO}/{path}" for path in (*OF_REPO.split(), "contents", "releases")]
WORDS = (ROOT / "README.md").read_text("utf-8").split()
DICE = random.Random(1)


def prose(count: int) -> str:
    return " ".join(DICE.choices([word for word in WORDS if word.isalpha()], k=count))


def fill(client: httpx.Client) -> None:
    def post(path: str, user: str = "ada", **body: object) -> None:
        client.post(path, json=body, auth=(user, PASSWORD)).raise_for_status()

    for name in ("shop", "site", "notes"):
        post("/user/repos", name=name, description=prose(8), auto_init=True)
    for n in range(4):
        post(f"{REPO}/labels", name=prose(2), color=f"#{DICE.randbytes(3).hex()}")
        post(f"{REPO}/milestones", title=f"{n}.0", description=prose(10))
        post(
            f"{REPO}/contents/{n}.txt",
            content=base64.b64encode(prose(30).encode()).decode(),
            message=prose(6),
        )
        post(f"{REPO}/releases", tag_name=f"v{n}", name=prose(3), body=prose(30))
    for n in range(20):
        labels, user = DICE.sample(range(1, 5), DICE.randrange(3)), DICE.choice(["ada", "bo"])
        post(f"{REPO}/issues", user, title=prose(6), body=prose(40), labels=labels)
        post(f"{REPO}/issues/{n // 4 + 1}/comments", DICE.choice(["ada", "bo"]), body=prose(25))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    with gitea() as (url, _), httpx.Client(base_url=f"{url}/api/v1", timeout=120) as client:
        fill(client)
        for path in READS:
            reply = client.get(path, auth=("ada", PASSWORD)).raise_for_status()
            (folder / f"{path[1:].replace('/', '-')}.json").write_bytes(reply.content)
