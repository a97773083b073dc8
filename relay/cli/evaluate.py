"""The command that measures how well a model uses plugins."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from relay.cli import options, terminal
from relay.cli.options import with_installation
from relay.errors import RelayError
from relay.evaluation import report
from relay.evaluation.cases import read_cases
from relay.evaluation.recording import Recording
from relay.evaluation.trials import Trial, trial
from relay.files import read_file
from relay.formats.call_format import FORMATS
from relay.models.model import discovered_profile, name_of
from relay.text import clipped

if TYPE_CHECKING:
    from relay.evaluation.preparation import ReadyCase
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
    compare: Annotated[
        list[str] | None, Option("--compare", metavar="MODEL", help="Measure it too. Repeats.")
    ] = None,
    all_formats: Annotated[bool, Option("--all-formats", help="Try each call format.")] = False,
) -> None:
    """Measure how often a model does what you expect. No call is sent."""
    config, runs = installation.config, dict[str, list[Trial]]()
    cases = await _ready_cases(installation, path)
    models = installation.models
    entrants = {str(name_of(models.usual)): models.usual} | {
        n: models.named(n) for n in compare or ()
    }
    for name, model in entrants.items():
        own = models.entry(models.usual_name if model is models.usual else name).settings.options
        key = f"{name} {getattr(model, 'base_url', '')} {own or ''}".strip()
        recording = Recording(model, key, replies or Path(f"{path}.replies"))
        usual = models.calls_for(model) or (await discovered_profile(model)).calls
        for calls in FORMATS if all_formats else [usual]:
            runs[f"{name}, {calls}"] = await _run(recording, cases, calls, config.instructions)
    trials = next(iter(runs.values()))
    if as_json:
        others = {label: _figures(run) for label, run in runs.items() if len(runs) > 1}
        terminal.out(json.dumps(_figures(trials) | ({"runs": others} if others else {}), indent=1))
    elif len(runs) > 1 or any(one.tags for one in trials):
        terminal.out(report.comparison(runs))
    else:
        terminal.out(report.table(trials))


async def _ready_cases(installation: "Installation", path: Path) -> list["ReadyCase"]:
    """Every case is checked before the first slow reply."""
    from relay.evaluation.preparation import ready_case

    config, ready = installation.config, []
    usual = (await installation.owner.plugins.current()).manifests
    for line, case in read_cases(read_file(path, config.limits), str(path)).items():
        try:
            ready.append(ready_case(case, path.parent, usual, config.limits, config.prompts))
        except RelayError as error:
            raise RelayError(f"{path}:{line}: {error}") from None
    return ready


async def _run(
    model: Recording, cases: list["ReadyCase"], calls: str, instructions: str
) -> list[Trial]:
    trials: list[Trial] = []
    for ready in cases:
        trials.append(one := await trial(model, ready, calls, instructions))
        terminal.note(
            f"{len(trials)}/{len(cases)} {one.verdict}: {clipped(ready.case.asks[0])}", "dim"
        )
        if one.verdict != "right":
            terminal.note(f"    {clipped(one.said, 300)} {one.reason}".rstrip(), "red")
    return trials


def _figures(trials: list[Trial]) -> dict[str, Any]:
    return {"summary": report.summary(trials), "cases": list(map(asdict, trials))}
