"""What a model is told of jobs that have run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from relay.assets import Asset
from relay.backends.batch.job import BatchJob
from relay.calls.result import DECLINED, UNKNOWN_ADVICE, Status
from relay.replies.compact import render
from relay.replies.lists import PART, extent_of, json_asset, records_in
from relay.replies.lookups import ARGS, NoSingleMatchError, evaluate
from relay.replies.output import Output
from relay.replies.selection import SelectionError
from relay.text import clipped, listed

_WORDS: dict[Status, str] = {
    "invalid": "invalid",
    "failed": "failed",
    "unknown": "in doubt",
    "denied": "left out by the user",
}
_ROOM_FOR_FAULTS = 3000


def job_report(job: BatchJob) -> Output:
    end, command = job.end, job.plan.entry.command
    assert end
    if not command.steps:
        return end
    if end.status == "ok":
        return _selected(job, end, command.response.select) if command.response.select else end
    if end.status == "denied" and not job.sent:
        return Output("denied", DECLINED)
    names, at = job.step_names, job.stopped_at
    writes = [step.command.effect != "read" for step in job.plan.entry.steps]
    ran = f"Steps that ran: {listed(names[:at])}." if at else ""
    if any(writes[:at]):
        ran += " Their changes stand; do not repeat them."
    elif any(writes) and (end.status == "invalid" or not writes[at]):
        ran = f"{ran} Nothing was changed.".strip()
    head = f"It stopped at step {at + 1} of {len(names)}, {names[at]}. {ran}".strip()
    # Not `denied`, which means that nothing was sent.
    status = "failed" if end.status == "denied" else end.status
    return replace(end, status=status, text=f"{head}\n{end.text}", whole=None, items=0)


def _selected(job: BatchJob, end: Output, selection: str) -> Output:
    if any(step.name and step.name not in job.replies for step in job.plan.entry.command.steps):
        return end  # The job ended before a pause or a crash, and only its last text was kept.
    try:
        value = evaluate(selection, {**job.replies, ARGS: job.plan.values})
    except NoSingleMatchError as miss:
        # A write stands, and to call it invalid would invite the model to write again.
        return Output("ok", f"Done. {miss}") if job.sent else Output("invalid", str(miss))
    except SelectionError as error:
        return _unselected(end, str(error))
    if value is None:
        return _unselected(end, "found nothing")
    like = Asset(name="result", content_type="", data=b"", source=job.plan.plugin.source)
    whole = json_asset(value, like)
    return replace(end, text=whole.text or "", whole=whole, items=records_in(value))


def _unselected(end: Output, reason: str) -> Output:
    note = f"The plugin's selection {reason}, so this is the last step's result."
    return replace(end, notes=[*end.notes, note])


def refusal(problems: Sequence[tuple[str, str]], count: int, most: int | None = None) -> str:
    """For items that are invalid, each with its label. At most `most` are named for one fault."""
    head = f"Nothing was changed, as {len(problems)} of {count} items cannot be sent."
    return "\n".join([head, *_grouped(problems, most)])


def summary(jobs: Sequence[BatchJob], like: Asset) -> Output:
    ends = [(job, job_report(job)) for job in jobs if job.end]
    counts = Counter(end.status for _, end in ends)
    if len(ends) < len(jobs):
        problems = [(job.label, end.text) for job, end in ends if end.status != "ok"]
        return Output("invalid", refusal(problems, len(jobs)))
    if counts["denied"] == len(jobs):
        return Output("denied", DECLINED)
    others = [f"{counts[status]} {word}" for status, word in _WORDS.items() if counts[status]]
    lines = [", ".join([f"{counts['ok']} of {len(jobs)} done", *others]) + "."]
    for status, word in _WORDS.items():
        named = [(job.label, end.text) for job, end in ends if end.status == status]
        lines += [f"{word.capitalize()}: {line}" for line in _grouped(named)]
    if counts["unknown"] and UNKNOWN_ADVICE not in "".join(lines):
        lines.append(UNKNOWN_ADVICE)
    done = [(job, end) for job, end in ends if end.status == "ok"]
    results = [_result(job, end) for job, end in done]
    if partial := [job.label for job, end in done if extent_of(end.whole)]:
        like = replace(like, description=f"{PART} for {listed(partial)}.")
        lines.insert(0, like.description)
    kept = json_asset(results, like)
    files = [file for _, end in ends for file in end.files if file is not end.whole]
    status = _status(counts)
    if jobs[0].plan.entry.command.effect == "read":
        text = "\n".join([*lines, render(results)] if results else lines)
        return Output(status, text, kept, files, items=len(results))
    if not results:
        return Output(status, "\n".join(lines))
    advice = "" if status == "ok" else " Do not repeat those that are done."
    notes = [f"The replies are kept as {kept.handle}.{advice}"]
    return Output(status, "\n".join(lines), None, [*files, kept], notes)


def _result(job: BatchJob, end: Output) -> dict[str, Any]:
    """With its notes, which say how to get more, or that the work is only accepted."""
    result = {"item": job.label, "result": end.value if end.whole else end.text}
    return {**result, "note": " ".join(end.notes)} if end.notes else result


def _status(counts: Counter[Status]) -> Status:
    if counts["unknown"]:
        return "unknown"
    if counts["invalid"] == counts.total():
        return "invalid"
    return "failed" if counts["failed"] or counts["invalid"] else "ok"


def _grouped(problems: Sequence[tuple[str, str]], most: int | None = None) -> list[str]:
    """Items that went wrong in the same way share a line."""
    labels: dict[str, list[str]] = {}
    for label, text in problems:
        labels.setdefault(text, []).append(label)
    room = max(_ROOM_FOR_FAULTS // max(len(labels), 1), 200)
    return [
        f"{listed(named, most or len(named))}: {clipped(text, room)}"
        for text, named in labels.items()
    ]
