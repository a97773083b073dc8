"""A repository on a real Gitea with open issues, of which the first 40 are stale."""

import time
from collections import Counter
from dataclasses import dataclass
from itertools import cycle, islice, product

import httpx

REPO = "owner=ada repo=shop"
LABELS = ["bug", "feature", "docs", "question", "security", "design", "build", "urgent"]
ISSUES, STALE = 500, 40
_PARTS = ("Cart", "Checkout", "Search", "Sign-in", "The order page", "The invoice", "Export")
_FAULTS = ("is slow", "shows the wrong price", "loses its input", "fails", "has no help text")
_PLACES = ("on phones", "after an update", "for new users", "in Firefox")


@dataclass(frozen=True)
class Backlog:
    api: httpx.Client
    """Its base address is the repository's."""
    cutoff: str
    """The stale issues were last updated by then, and all others later."""
    labels: Counter[str]

    def closed(self) -> list[int]:
        found = self.api.get("/issues", params={"state": "closed", "limit": 50}).json()
        return sorted(issue["number"] for issue in found)


def backlog(url: str, token: str, issues: int = ISSUES) -> Backlog:
    """It takes the place of an earlier one."""
    headers = {"Authorization": f"token {token}"}
    api = httpx.Client(base_url=f"{url}/api/v1/repos/ada/shop", headers=headers, timeout=60)
    api.delete(f"{url}/api/v1/repos/ada/shop")
    api.post(f"{url}/api/v1/user/repos", json={"name": "shop"}).raise_for_status()
    ids = {n: api.post("/labels", json={"name": n, "color": "888888"}).json()["id"] for n in LABELS}
    titles = cycle(product(_PLACES, _FAULTS, _PARTS))
    counts, cutoff = Counter[str](), ""
    for number, words in enumerate(islice(titles, issues), 1):
        names = {LABELS[number % 3], LABELS[number % 7]}
        counts.update(names)
        issue = {"title": " ".join(words[::-1]), "labels": [ids[name] for name in names]}
        made = api.post("/issues", json=issue).raise_for_status().json()
        if number == STALE:
            cutoff = api.get(f"/issues/{made['number']}").json()["updated_at"]
            time.sleep(1.1)  # Gitea keeps whole seconds.
    return Backlog(api, cutoff, counts)
