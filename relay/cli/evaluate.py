"""The command that measures how well a model uses plugins."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from relay.cli import options, terminal
from relay.errors import RelayError
from relay.evaluation import report
from relay.evaluation.cases import Case, Expected, expectations, read_cases
from relay.evaluation.recording import Recording
from relay.evaluation.trials import Trial, trial
from relay.files import read_file
from relay.relay import Relay
from relay.service.models import choose_model
from relay.text import clipped

if TYPE_CHECKING:
    from relay.service.workspace import Workspace

app = typer.Typer()


@app.command("eval")
def eval_(
    path: Annotated[Path, Argument(metavar="CASES", help='JSON Lines of {"ask", "calls"}.')],
    replies: Annotated[
        Path | None, Option("--replies", help="Where replies are kept. Default: beside CASES.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print every case and figure as JSON.")] = False,
    plugins: options.Plugins = None,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    window: options.Window = None,
    opens_think: options.OpensThink = False,
    calls: options.Calls = None,
    grammar: options.Grammar = None,
    prompts: options.Prompts = None,
    database: options.DatabaseUrl = None,
    file: options.ConfigFile = None,
) -> None:
    """Measure how often a model writes the calls that you expect. None of them is sent."""
    trials = options.run(
        lambda workspace: _run(workspace, path, replies or Path(f"{path}.replies")),
        file,
        database,
        plugins=plugins,
        only_these=bool(plugins),
        model=model,
        base_url=base_url,
        window=window,
        opens_think=opens_think,
        calls=calls,
        grammar=grammar,
        prompts=prompts,
    )
    whole = {"summary": report.summary(trials), "cases": list(map(asdict, trials))}
    terminal.out(json.dumps(whole, indent=1) if as_json else report.table(trials))


async def _run(workspace: "Workspace", path: Path, replies: Path) -> list[Trial]:
    config, trials = workspace.config, list[Trial]()
    ready: list[tuple[Case, Relay, list[Expected]]] = []
    # Every case is checked before the first slow reply.
    for line, case in read_cases(read_file(path, config.limits), str(path)).items():
        try:
            own = case.plugins and Relay.load(
                *case.plugins, limits=config.limits, prompts=config.prompts, environ={}
            )
            relay = own or await workspace.relay()
            ready.append((case, relay, expectations(case, relay._catalog, config.limits)))
        except RelayError as error:
            raise RelayError(f"{path}:{line}: {error}") from None
    async with choose_model(config, terminal.ProgressLine()) as chosen:
        model = Recording(chosen, f"{chosen.name} {config.base_url or ''}".strip(), replies)
        for case, relay, expected in ready:
            trials.append(
                one := await trial(
                    model, relay, case.ask, expected, config.calls, config.instructions
                )
            )
            terminal.note(f"{len(trials)}/{len(ready)} {one.verdict}: {clipped(case.ask)}", "dim")
            if one.verdict != "right":
                terminal.note(f"    {clipped(one.said, 300)}", "red")
    return trials
