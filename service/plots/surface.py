"""J over two θs with the descent's path on it: as contours, and in three dimensions."""

import numpy as np
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap, PowerNorm
from matplotlib.ticker import FuncFormatter, MaxNLocator

from service.blocks import Floats
from service.plots.landscape import Landscape
from service.plots.sheet import FAINT, INK, ORANGE, Sheet, compact, plain
from service.plots.subject import Choices, Subject

LEVELS = 13
DEPTHS = LinearSegmentedColormap.from_list("depths", ["#5c7cfa", "#bac8ff", "#f5f7ff"])


def contours(subject: Subject, choices: Choices) -> Sheet:
    land = Landscape(subject, choices)
    x, y, costs = land.grid()
    sheet = Sheet("Contours of the cost", _remark(subject, land))
    if np.ptp(costs) > 1e-12 * costs.max():
        _fill(sheet, x, y, costs)
    _walk(sheet, land.path, land.end[None])
    sheet.axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    sheet.axes.grid(visible=False)
    names = _names(subject, land)
    sheet.label(names[0], names[1])
    return sheet


def relief(subject: Subject, choices: Choices) -> Sheet:
    land = Landscape(subject, choices)
    x, y, costs = land.grid()
    sheet = Sheet("The cost as a surface", _remark(subject, land), projection="3d")
    axes = sheet.axes
    axes.computed_zorder = False  # Or the surface would hide the path that lies on it.
    mesh = {"rstride": 2, "cstride": 2, "edgecolor": "#3b5bdb55", "linewidth": 0.3}
    axes.plot_surface(x, y, costs, cmap=DEPTHS, norm=PowerNorm(0.5), **mesh)
    path, end = (np.column_stack([at, land.costs(at)]) for at in (land.path, land.end[None]))
    _walk(sheet, path, end)
    for axis, name in zip(
        (axes.xaxis, axes.yaxis, axes.zaxis), [*_names(subject, land), "cost J"], strict=True
    ):
        axis.set_label_text(plain(name, 24))
        axis.set_major_locator(MaxNLocator(4))
        axis.set_pane_color("white")
        axis.line.set_color(FAINT)
    axes.zaxis.set_major_formatter(compact)
    axes.tick_params(pad=0)
    sheet.figure.subplots_adjust(left=0, right=0.97, top=0.88)
    axes.view_init(elev=32, azim=_along_the_valley(costs))
    axes.set_box_aspect((1.5, 1.5, 0.9), zoom=1.12)
    return sheet


def _fill(sheet: Sheet, x: Floats, y: Floats, costs: Floats) -> None:
    """The levels are closer towards the bottom, where the descent spends its time."""
    rises = costs - costs.min()
    first = max(float(np.quantile(rises, 0.008)), 1e-6 * rises.max())
    levels = np.unique(costs.min() + np.append(0, np.geomspace(first, rises.max() * 1.001, LEVELS)))
    bands = sheet.axes.contourf(x, y, costs, levels, cmap=DEPTHS, norm=BoundaryNorm(levels, 256))
    sheet.axes.contour(x, y, costs, levels[1:], colors="#3b5bdb66", linewidths=0.5)
    sheet.figure.subplots_adjust(right=0.82)
    place = sheet.axes.inset_axes((1.025, 0, 0.025, 1))
    bar = sheet.figure.colorbar(bands, place, ticks=levels[::3], format=FuncFormatter(compact))
    bar.ax.spines["outline"].set_visible(False)
    place.set_xlabel("J", labelpad=8)


def _walk(sheet: Sheet, path: Floats, end: Floats) -> None:
    dot = {"linestyle": "none", "zorder": 5, "markeredgecolor": INK}
    if len(path) > 1:
        sheet.line(*path[:1].T, name="start", marker="o", color="white", **dot)
        steps = {"color": ORANGE, "linewidth": 1.4, "marker": "o", "markersize": 3, "zorder": 4}
        sheet.line(*path.T, name="descent", **steps)
    sheet.line(*end.T, name="end", marker="*", markersize=10, color=INK, **dot)


def _along_the_valley(costs: Floats) -> float:
    """The side from which to look, so that no wall stands in front of the floor."""
    return -55 if costs[0, -1] + costs[-1, 0] <= costs[0, 0] + costs[-1, -1] else -125


def _names(subject: Subject, land: Landscape) -> list[str]:
    return [f"θ: {subject.model.terms[term]}" for term in land.terms]


def _remark(subject: Subject, land: Landscape) -> str:
    model = subject.model
    parts = [land.sample.remark]
    if model.theta.ndim == 2:
        parts.append(f"class “{plain(str((model.classes or ())[land.output]), 12)}”")
    if model.fit.l1 or model.fit.l2:
        parts.append("with the penalty")
    if model.theta.size > 2:
        parts.append("other θs as at the end")
    return "; ".join(parts)
