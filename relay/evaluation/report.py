"""Rates and means, each with its 95% confidence interval."""

import math
import statistics
from collections.abc import Mapping, Sequence

from relay.evaluation.trials import Trial

Z = 1.96
Estimate = tuple[float, float, float]
"""The value, and the low and high end of its interval."""


def rate(count: int, total: int) -> Estimate:
    """Wilson's interval, which holds for few cases and for rates near 0 or 1."""
    centre = (count + Z * Z / 2) / (total + Z * Z)
    half = Z / (total + Z * Z) * math.sqrt(count * (total - count) / total + Z * Z / 4)
    return count / total, max(centre - half, 0), min(centre + half, 1)


def mean(values: Sequence[float]) -> Estimate:
    centre = statistics.fmean(values)
    half = Z * statistics.stdev(values) / math.sqrt(len(values)) if values[1:] else 0
    return centre, centre - half, centre + half


def summary(trials: Sequence[Trial]) -> dict[str, Estimate]:
    verdicts, total = [one.verdict for one in trials], len(trials)
    return {
        **{name: rate(verdicts.count(name), total) for name in ("right", "wrong", "missed")},
        "repaired": rate(sum(one.repaired for one in trials), total),
        **{
            name: mean([getattr(one, name) for one in trials])
            for name in ("prompt_tokens", "reply_tokens", "seconds")
        },
    }


def table(trials: Sequence[Trial]) -> str:
    lines = [f"{len(trials)} cases, with 95% confidence intervals"]
    for name, (value, low, high) in summary(trials).items():
        form = ".1f" if name.endswith(("tokens", "seconds")) else ".0%"
        lines.append(
            f"{name.replace('_', ' '):14}{value:8{form}}  ({max(low, 0):{form}} to {high:{form}})"
        )
    return "\n".join(lines)


def comparison(runs: Mapping[str, Sequence[Trial]]) -> str:
    """A column for each run of the same cases."""
    first = next(iter(runs.values()))
    rows = [["", *runs], ["right", *map(_share, runs.values())]]
    for tag in dict.fromkeys(tag for one in first for tag in one.tags):
        tagged = ([one for one in run if tag in one.tags] for run in runs.values())
        rows.append([f"  {tag}", *map(_share, tagged)])
    for name in ("prompt_tokens", "reply_tokens", "seconds"):
        means = (summary(run)[name][0] for run in runs.values())
        rows.append([name.replace("_", " "), *(f"{value:.1f}" for value in means)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _share(trials: Sequence[Trial]) -> str:
    right = sum(one.verdict == "right" for one in trials)
    return "{}/{} {:.0%} ({:.0%} to {:.0%})".format(right, len(trials), *rate(right, len(trials)))
