"""The command that measures how well a model uses plugins."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.cli import options, terminal
from relay.cli.options import with_installation
from relay.errors import RelayError
from relay.evaluation import report
from relay.evaluation.cases import Case, Expected, expectations, read_cases
from relay.evaluation.recording import Recording
from relay.evaluation.trials import Trial, trial
from relay.files import read_file
from relay.models.model import name_of
from relay.relay import Relay
from relay.text import clipped

if TYPE_CHECKING:
    from relay.service.installation import Installation

app = typer.Typer()


@app.command("eval")
@with_installation("plugins", *options.MODEL, "prompts", only_these=True)
async def eval_(
    installation: "Installation",
    path: Annotated[Path, Argument(metavar="CASES", help='JSON Lines of {"ask", "calls"}.')],
    replies: Annotated[
        Path | None, Option("--replies", help="Where replies are kept. Default: beside CASES.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print every case and figure as JSON.")] = False,
) -> None:
    """Measure how often a model writes the calls that you expect. None of them is sent."""
    trials = await _run(installation, path, replies or Path(f"{path}.replies"))
    whole = {"summary": report.summary(trials), "cases": list(map(asdict, trials))}
    terminal.out(json.dumps(whole, indent=1) if as_json else report.table(trials))


async def _run(installation: "Installation", path: Path, replies: Path) -> list[Trial]:
    config, trials = installation.config, list[Trial]()
    ready: list[tuple[Case, Relay, list[Expected]]] = []
    # Every case is checked before the first slow reply.
    for line, case in read_cases(read_file(path, config.limits), str(path)).items():
        try:
            own = case.plugins and Relay.load(
                *case.plugins, limits=config.limits, prompts=config.prompts, environ={}
            )
            relay = own or await installation.owner.relay()
            ready.append((case, relay, expectations(case, relay.engine.catalog, config.limits)))
        except RelayError as error:
            raise RelayError(f"{path}:{line}: {error}") from None
    chosen = installation.models.usual
    model = Recording(chosen, f"{name_of(chosen)} {config.base_url or ''}".strip(), replies)
    for case, relay, expected in ready:
        one = await trial(model, relay, case.ask, expected, config.calls, config.instructions)
        trials.append(one)
        terminal.note(f"{len(trials)}/{len(ready)} {one.verdict}: {clipped(case.ask)}", "dim")
        if one.verdict != "right":
            terminal.note(f"    {clipped(one.said, 300)}", "red")
    return trials
