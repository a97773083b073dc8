"""Gets a case ready to run: its plugins, its scripted API and its expected calls."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import httpx

from relay.assets import MemoryAssets
from relay.engine import Engine, EngineOptions
from relay.errors import RelayError
from relay.evaluation.cases import Case, Expected, expectations
from relay.evaluation.scripted_api import ScriptedApi
from relay.files import read_file
from relay.limits import Limits
from relay.loader.loading import bundled_manifests, distinct, load_manifests
from relay.loader.settings import with_stand_ins
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin
from relay.manifest.source import decode, load
from relay.net.client import adapted
from relay.plugins.apps import app_factories
from relay.relay import Relay
from relay.store.db.database import Database


@dataclass(frozen=True)
class ReadyCase:
    case: Case
    plugins: Sequence[Plugin]
    options: EngineOptions
    expected: Sequence[Expected]

    @contextmanager
    def relay(self) -> Iterator[Relay]:
        """With an empty task list and memory, so that no run sees another's or the user's."""
        with closing(Database("sqlite://")) as database:
            options = replace(
                self.options, apps=app_factories(lambda: database, {}), assets=MemoryAssets()
            )
            yield Relay(Engine(self.plugins, options))


def ready_case(
    case: Case, folder: Path, usual: Sequence[Manifest], limits: Limits, prompts: str | None
) -> ReadyCase:
    """Files that the case names are looked for in `folder`."""
    sources = (
        folder / one if isinstance(one, str) and one not in bundled_manifests() else one
        for one in case.plugins or ()
    )
    manifests = [one.manifest for one in distinct(load_manifests(sources, limits))] or usual
    api = _read_api(folder / case.api, limits) if isinstance(case.api, str) else case.api
    transport = adapted(httpx.MockTransport(ScriptedApi(api or {})))
    options = EngineOptions(limits=limits, prompts=prompts, transport=transport, sessions=None)
    plugins = list(map(with_stand_ins, manifests))
    expected = expectations(case, Engine(plugins, options).catalog, limits)
    return ReadyCase(case, plugins, options, expected)


def _read_api(path: Path, limits: Limits) -> dict[str, Any]:
    replies, repeats = load(decode(read_file(path, limits), str(path)), str(path), limits.depth)
    if repeats or not isinstance(replies, dict):
        raise RelayError(f"{path}: {repeats[0][1] if repeats else 'It must be one JSON object.'}")
    return replies
