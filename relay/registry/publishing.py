"""What a file must pass before it is published."""

import asyncio
from datetime import UTC, datetime

from relay import loading
from relay.authoring import examples
from relay.core.coordinates import Coordinates
from relay.core.errors import RelayError
from relay.core.limits import Limits
from relay.core.manifest.assistant import Declared, check_as_strangers
from relay.core.names import clipped
from relay.core.usage import one_line
from relay.registry.index import Listing, digest


async def checked(data: bytes, source: str, limits: Limits) -> Listing:
    manifest = await asyncio.to_thread(loading.parse_manifest, data, source, limits)
    if not manifest.group or not manifest.version:
        example = '"group": "com.example", "version": "1.0.0"'
        raise RelayError(f"{source} needs a `group` and a `version`, such as {example}.")
    at = Coordinates.parse(f"{manifest.group}:{manifest.name}:{manifest.version}")
    check_as_strangers(manifest)
    for reference in manifest.plugins if isinstance(manifest, Declared) else ():
        if ":" not in reference and reference not in loading.bundled_manifests():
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
    return Listing(
        coordinates=str(at),
        kind="assistant" if isinstance(manifest, Declared) else "plugin",
        description=clipped(one_line(manifest.description), 300),
        sha256=digest(data),
        published=datetime.now(UTC),
    )


def may_publish(group: str, granted: list[str]) -> bool:
    """A group includes those below it."""
    return any(f"{group.lower()}.".startswith(f"{one.lower()}.") for one in granted)
