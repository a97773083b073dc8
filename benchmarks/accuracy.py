"""The built-in model on BFCL: with `!` lines, and with its own tool format.

Both sides go through `relay eval`'s own trial. So they have the same reader, the same validation,
and one chance to mend an invalid call.

Usage: benchmarks/run accuracy DATA REPLIES [--split dev] [--first N]
Replies are kept in the file REPLIES, so a run can be stopped and resumed.
"""

import argparse
import asyncio
from dataclasses import replace
from pathlib import Path

import bfcl

from relay import Limits, LocalModel
from relay.evaluation import report
from relay.evaluation.preparation import ready_case
from relay.evaluation.recording import Recording
from relay.evaluation.trials import Trial, trial
from relay.formats.call_format import FORMATS


async def main(options: argparse.Namespace) -> None:
    items = bfcl.items(options.data, options.split)[: options.first]
    runs: dict[str, list[Trial]] = {calls: [] for calls in FORMATS}
    # No right reply is this long, and one that loops would take minutes.
    async with LocalModel(options={"max_tokens": 320}) as built_in:
        model = Recording(built_in, built_in.name, options.replies)
        for item in items:
            ready = ready_case(bfcl.case(item), Path(), [], Limits(), None)
            for calls, trials in runs.items():
                trials.append(one := replace(await trial(model, ready, calls), tags=[item["set"]]))
                print(calls, item["id"], one.verdict, repr(one.said[:300]), flush=True)
    print(report.comparison(runs))
    pairs = zip(runs["text"], runs["native"], strict=True)
    gaps = [100 * ((a.verdict == "right") - (b.verdict == "right")) for a, b in pairs]
    print("text less native: {:+.1f} points ({:+.1f} to {:+.1f})".format(*report.mean(gaps)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--split", choices=bfcl.SPLITS, default="test")
    parser.add_argument("--first", type=int)
    asyncio.run(main(parser.parse_args()))
