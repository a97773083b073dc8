"""What a file must pass before it is published."""

import asyncio
from datetime import UTC, datetime

from relay.authoring import examples
from relay.errors import RelayError
from relay.limits import Limits
from relay.loader.loading import bundled_manifests, parse_manifest
from relay.manifest.assistant import AssistantManifest, check_as_strangers
from relay.manifest.coordinates import Coordinates
from relay.registry.index import Publication, digest
from relay.text import clipped, one_line


async def checked(data: bytes, source: str, limits: Limits) -> Publication:
    manifest = await asyncio.to_thread(parse_manifest, data, source, limits)
    if not manifest.group or not manifest.version:
        example = '"group": "com.example", "version": "1.0.0"'
        raise RelayError(f"{source} needs a `group` and a `version`, such as {example}.")
    at = Coordinates.parse(f"{manifest.group}:{manifest.name}:{manifest.version}")
    check_as_strangers(manifest)
    for reference in manifest.plugins if isinstance(manifest, AssistantManifest) else ():
        if ":" not in reference and reference not in bundled_manifests():
            raise RelayError(
                f"{source} names `{reference}`, which is not bundled; write GROUP:NAME."
            )
        if ":" in reference and Coordinates.parse(reference).is_snapshot and not at.is_snapshot:
            raise RelayError(f"A release cannot rest on {reference}, which may change or vanish.")
    failures = [
        f"{verdict.call}\n{verdict.detail}"
        async for verdict in examples.offline(manifest, limits)
        if verdict.outcome == "failed"
    ]
    if failures:
        raise RelayError("\n".join([f"{source} fails its own tests:", *failures[:10]]))
    return Publication(
        coordinates=str(at),
        kind="assistant" if isinstance(manifest, AssistantManifest) else "plugin",
        description=clipped(one_line(manifest.description), 300),
        sha256=digest(data),
        published=datetime.now(UTC),
    )


def may_publish(group: str, granted: list[str]) -> bool:
    """A group includes those below it."""
    return any(f"{group.lower()}.".startswith(f"{one.lower()}.") for one in granted)
