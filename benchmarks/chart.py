"""Draws `docs/performance.svg` from the tables of accuracy and cost of `docs/performance.md`."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

PAGE = Path(__file__).parent.parent / "docs/performance.md"
OURS, THEIRS = "#1f6feb", "#c4cad1"
Table = list[dict[str, str]]


def tables(text: str) -> list[Table]:
    found = []
    for block in re.findall(r"(?m)(?:^\|.*\n)+", text):
        head, _, *rows = (re.split(r" *\| *", line)[1:-1] for line in block.splitlines())
        found.append([dict(zip(head, row, strict=True)) for row in rows])
    return found


def accuracy(axes: Axes, table: Table) -> None:
    ours, theirs = table[0], table[-1]
    sets = [name for name, cell in ours.items() if "%" in cell]
    for row, shift, colour in ((ours, -0.2, OURS), (theirs, 0.2, THEIRS)):
        rates = [float(row[name].partition("%")[0]) for name in sets]
        places = [at + shift for at in range(len(sets))]
        axes.bar_label(
            axes.bar(places, rates, 0.4, color=colour, label=row["Prompt"].replace("`", ""))
        )
    axes.set_xticks(range(len(sets)), sets)
    axes.set(title="Whole requests that are right, in % (more is better)", ylim=(0, 125), yticks=[])
    axes.legend(ncols=2, loc="upper center", frameon=False)


def cost(axes: Axes, table: Table) -> None:
    names = [f"{row['What']}\nbeside {row['Peer'].partition(':')[0]}" for row in table]
    axes.barh(names, 1, color=THEIRS)
    axes.bar_label(axes.barh(names, [float(row["Share"]) for row in table], color=OURS), padding=3)
    axes.set(title="Relay's share of a peer's cost (less is better)", xticks=[0, 1])
    axes.invert_yaxis()


if __name__ == "__main__":
    # Text stays text, and ids are fixed, so the file is small and changes only with the figures.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "relay", "font.size": 9})
    figure, panels = plt.subplots(2, figsize=(7, 7.5), height_ratios=(2, 3), layout="tight")
    by_heading = {next(iter(table[0])): table for table in tables(PAGE.read_text("utf-8"))[::-1]}
    for draw, axes, heading in zip((accuracy, cost), panels, ("Prompt", "What"), strict=True):
        draw(axes, by_heading[heading])
        axes.spines[:].set_visible(False)
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
