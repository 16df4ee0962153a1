"""A column's bins in training and now, side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from service.plots.sheet import BLUE, MUTED, ORANGE, Sheet, plain

MAX_BINS, MAX_LABEL = 16, 24
BAR = 0.4


def draw(column: Mapping[str, Any], rows: int) -> Sheet:
    """`column` is an entry of a drift report. Of many bins, those that changed most are shown."""
    bins, state = column["bins"], "has drifted" if column["drifted"] else "has not drifted"
    changes = np.array([abs(each["now"] - each["training"]) for each in bins])
    shown = [bins[at] for at in np.sort(np.argsort(-changes, kind="stable")[:MAX_BINS])]
    remark = f"{rows:,} rows. The change moves the score by {column['effect']:.2g} on average."
    if len(shown) < len(bins):
        remark += f" {len(shown)} of {len(bins)} bins."
    sheet = Sheet(f"{plain(column['column'], 30)} {state}", remark)
    places, colours = np.arange(len(shown)), (MUTED, ORANGE if column["drifted"] else BLUE)
    for side, when, colour in zip((-1, 1), ("training", "now"), colours, strict=True):
        sheet.axes.barh(places + side * BAR / 2, [each[when] for each in shown], BAR, color=colour)
        sheet.line([], [], name=when, color=colour, linewidth=6, solid_capstyle="butt")
    sheet.axes.set_yticks(places, [plain(each["label"], MAX_LABEL) for each in shown])
    sheet.axes.invert_yaxis()
    sheet.axes.grid(False, axis="y")
    sheet.axes.xaxis.set_major_formatter(PercentFormatter(1))
    sheet.label("Share of rows", "")
    sheet.figure.subplots_adjust(left=0.3)
    return sheet
