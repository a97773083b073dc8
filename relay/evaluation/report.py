"""Rates and means, each with its 95% confidence interval."""

import math
import statistics
from collections.abc import Sequence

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
