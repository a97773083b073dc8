"""Routines and their runs as text."""

from datetime import datetime

from relay.service.config import Config
from relay.service.routines.manager import RoutineStatus
from relay.store.routines.runs import RoutineRun

_STATES = {
    "new": "waiting",
    "queued": "waiting",
    "sending": "running",
    "paused": "needs approval",
}


def summary(status: RoutineStatus) -> str:
    facts = [status.id, status.routine.name, status.when]
    if status.paused:
        facts.append(f"paused: {status.paused}")
    elif status.next:
        facts.append(f"next: {_time(status.next[0])}")
    return "  ".join(facts)


def details(status: RoutineStatus, config: Config) -> str:
    routine = status.routine
    facts = {
        "Id": status.id,
        "Name": routine.name,
        "When": status.when,
        "Next": ", ".join(map(_time, status.next)),
        "Paused": status.paused,
        "Webhook": status.token and address(status.token, config),
        "Signed": "yes" if status.is_signed else None,
        "Prompt": routine.prompt,
        "Assistant": routine.assistant,
        "Model": routine.model,
        "Allow": "\n".join(routine.allow),
        "Sources": ", ".join(routine.sources),
        "Notify": routine.notify,
    }
    lines = (f"{name:10} {text}" for name, text in facts.items() if text)
    return "\n".join(line.replace("\n", "\n" + " " * 11) for line in lines)


def address(token: str, config: Config) -> str:
    return f"{config.page_url(config.port)}/hooks/{token}"


def run_line(run: RoutineRun) -> str:
    made = datetime.fromtimestamp(run.made).astimezone()
    facts = [run.id, _time(made), _STATES.get(run.state, run.state), run.problem or ""]
    return "  ".join(" ".join(fact.split()) for fact in facts if fact)


def _time(moment: datetime) -> str:
    return f"{moment:%a %Y-%m-%d %H:%M}"
