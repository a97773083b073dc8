"""The commands for people who write plugins."""

import asyncio
import io
import os
import sys
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from relay.authoring import examples, files
from relay.authoring.formatting import dumps
from relay.authoring.memory_files import manifest_sources, memory_files
from relay.cli import terminal
from relay.cli.memory_check import check_memory_files
from relay.cli.options import opened, with_config
from relay.engine import Engine, EngineOptions
from relay.errors import RelayError
from relay.files import read_within
from relay.importers.importer import Importer
from relay.loader.checks.warnings import warnings
from relay.loader.loading import distinct, load_manifests
from relay.manifest.model import Manifest
from relay.manifest.plugin import Plugin, variables
from relay.prompt.tokens import tokens_in
from relay.relay import Relay
from relay.service.config import Config

app = typer.Typer()

Paths = Annotated[list[str], Argument(help="Manifests, or folders of them.")]
Force = Annotated[bool, Option("--force", help="Replace the file if it exists.")]


@app.command()
@with_config("plugins", "database")
def check(config: Config, paths: Paths) -> None:
    """Validate manifests and memory's agents: every fault, with its file, line and fix."""
    limits, failed = config.limits, False
    for path in paths:
        try:
            loaded = load_manifests(manifest_sources(path, limits), limits, environ=_named(path))
            distinct(loaded)
        except RelayError as error:
            terminal.note(str(error), "red")
            failed = True
            continue
        if not loaded and not memory_files(path, limits):
            terminal.out(f"{path}: ok, but it lists no MCP server that is switched on")
        for one in loaded:
            if one.server:
                verdict = one.server.problem or f"ok, {one.manifest.name} is an MCP server"
                terminal.out(f"{one.source}: {verdict}")
                continue
            text = Relay(Engine([Plugin(one.manifest)], EngineOptions(limits=limits))).prompt()
            estimate = tokens_in(text)
            size = f"{len(text):,} characters, about {estimate:,} tokens"
            terminal.out(
                f"{one.source}: ok, {len(one.manifest.commands)} command(s); the prompt is {size}"
            )
            for warning in warnings(one.manifest):
                terminal.note(f"{one.source}: warning: {warning}", "yellow")
    if not check_memory_files(config, paths):
        failed = True
    raise typer.Exit(int(failed))


def _named(path: str) -> Mapping[str, str] | None:
    return None if os.path.isdir(path) else os.environ


@app.command()
def new(
    name: Annotated[str, Argument(help="The plugin's name.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Default: NAME.json.")] = None,
    api_url: Annotated[
        str, Option("--api-url", help="Where the API is.")
    ] = "https://api.example.com",
    force: Force = False,
) -> None:
    """Write a manifest to start from."""
    path = output or Path(name.removesuffix(".json") + ".json")
    files.write_manifest(
        files.starter(Path(name).name.removesuffix(".json"), api_url), path, force=force
    )
    terminal.note(f"Wrote {path}. Edit it, then run: relay check {path}; relay test {path}")


@app.command("import")
@with_config("allow_hosts")
def import_(
    config: Config,
    spec: Annotated[
        str, Argument(help="A file, a URL, a curl command in quotes, or - for standard input.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: standard output.")
    ] = None,
    name: Annotated[str | None, Option("--name", help="The plugin's name.")] = None,
    api_url: Annotated[str | None, Option("--api-url", help="Where the API is.")] = None,
    only: Annotated[
        list[str] | None, Option("--only", help="A tag, path or name; * matches anything. Repeats.")
    ] = None,
    force: Force = False,
) -> None:
    """Make a manifest from OpenAPI, curl commands, Postman, a HAR file or an MCP server."""
    importer = Importer(config.limits, config.allow_hosts, name, api_url, only or ())
    if spec == "-":
        data = read_within(sys.stdin.buffer, "Standard input", config.limits)
        imported = asyncio.run(importer.from_bytes(data, "Standard input"))
    else:
        imported = asyncio.run(importer.from_source(spec))
    manifest = imported.manifest
    if output:
        files.write_manifest(manifest, output, force=force)
    else:
        # A manifest is UTF-8. In the locale's encoding, an argument's name could become `??`.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        terminal.out(dumps(manifest))
    for operation, reason in imported.skipped:
        terminal.note(f"Left out {operation}: {reason}.", "yellow")
    for note in imported.notes:
        terminal.note(note, "yellow")
    count = len(manifest["commands"])
    total = count + len(imported.skipped)
    terminal.note(
        f"Imported {count} of {total} operations as `{manifest['name']}`, at {manifest['apiURL']}"
    )
    if "auth" in manifest:
        head = Manifest.model_validate({"name": manifest["name"], "auth": manifest["auth"]})
        terminal.note(f"It reads its credentials from {variables(head)}.")


@app.command()
@with_config("allow_hosts", "database")
def test(
    config: Config,
    paths: Paths,
    live: Annotated[bool, Option("--live", help="Send the reads to the real API.")] = False,
) -> None:
    """Run manifests' examples against their expected requests and sample replies."""
    config = config.model_copy(update={"plugins": paths, "only_these": True})
    counts = asyncio.run(_test(config, live))
    if not counts:
        raise RelayError("There is nothing to test; add `examples` to a command.")
    terminal.out(", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped")))
    raise typer.Exit(int(counts["failed"] > 0))


async def _test(config: Config, live: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    async with opened(config) as installation:
        workspace = installation.owner
        relay = await workspace.relay()
        for manifest in (await workspace.plugins.current()).manifests:
            verdicts = (
                examples.live(manifest, relay)
                if live
                else examples.offline(manifest, config.limits)
            )
            async for verdict in verdicts:
                counts[verdict.outcome] += 1
                terminal.out(f"{verdict.outcome:7} {verdict.call}")
                for line in verdict.detail.splitlines():
                    terminal.out(f"        {line}")
    return counts
