"""How much each column and pair matters, and what each does to the score."""

import numpy as np

from service.errors import invalid_option
from service.evaluation.effects import ranked
from service.evaluation.sides import Side
from service.evaluation.tables import Table, reach, tabulate
from service.model import Model
from service.model.importance import estimate
from service.model.parts import Piece, label_of
from service.model.target import find_label
from service.notices import quoted
from service.plots.sample import sample_if_any
from service.plots.sheet import BLUE, COLOURS, MUTED, ORANGE, Sheet, colour, compact, plain
from service.plots.subject import Choices, Subject
from service.table import fold

MAX_BARS, MAX_LEVELS, CURVE_STEPS, MAP_STEPS, BINS = 15, 24, 120, 48, 40
LEVEL = 0.95
SCALES = {"logit": "log-odds", "log": "log of {}", "identity": "{}"}


def importance(subject: Subject, _: Choices) -> Sheet:
    model = subject.model
    shown = (parts := ranked(model))[:MAX_BARS]
    remark = "Mean size of each contribution" + ("" if model.importance else ", estimated")
    if len(shown) < len(parts):
        remark += f"; the first {len(shown)} of {len(parts):,}"
    sheet = Sheet("What matters most", remark)
    colours = [BLUE if part.kind == "column" else ORANGE for part, _ in shown]
    bars = sheet.axes.barh(range(len(shown)), [size for _, size in shown], 0.7, color=colours)
    sheet.axes.bar_label(
        bars, fmt=lambda size: compact(float(f"{size:.3g}")), padding=3, size=8, color=MUTED
    )
    sheet.axes.margins(x=0.12)
    _name_rows(sheet, [part.name for part, _ in shown])
    sheet.label(f"effect on {_scale(model)}", "")
    return sheet


def effect(subject: Subject, choices: Choices) -> Sheet:
    model = subject.model
    piece, outputs = _piece(model, choices), _outputs(model, choices)
    steps = CURVE_STEPS if len(piece.sources) == 1 else MAP_STEPS
    table = tabulate(model, piece, steps, MAX_LEVELS)
    names = [side.name for side in table.sides]
    remark = "Measured from the average training row"
    is_map = len(names) == 2 and not any(0 < side.total <= len(COLOURS) for side in table.sides)
    if table.errors is not None and not is_map:
        remark += ", with 95% intervals" + " against the reference" * (table.basis == "reference")
    for side in table.sides:
        if len(side.values) < side.total:
            remark += f"; {len(side.values)} of {side.total:,}"
    if len(names) == 2 and model.theta.ndim == 2:
        remark += f"; for “{(model.classes or ())[outputs[0]]}”"
    sheet = Sheet(f"Effect of {' × '.join(names)}", remark)
    margins = reach(model, LEVEL) * (0 * table.effects if table.errors is None else table.errors)
    figures = np.array([table.effects, margins])[:, outputs]
    if len(names) == 1:
        classes = (model.classes or ()) if model.theta.ndim == 2 else ()
        series = [str(classes[output]) if classes else None for output in outputs]
        _series(sheet, subject, table.sides[0], figures, series)
    else:
        _pair(sheet, subject, table, figures[:, 0], is_map, choices)
    return sheet


def _pair(
    sheet: Sheet,
    subject: Subject,
    table: Table,
    figures: np.ndarray,
    is_map: bool,
    choices: Choices,
) -> None:
    across, by = table.sides
    if is_map:
        is_swapped = choices.x is not None and fold(by.name) == fold(choices.x)
    else:
        is_swapped = 0 < across.total < (by.total or np.inf)
    if is_swapped:
        across, by = by, across
    else:
        figures = figures.swapaxes(1, 2)
    if not is_map:
        _series(sheet, subject, across, figures, [*(by.labels or ())])
        return
    x, y = (np.arange(len(s.values)) if s.labels else s.values for s in (across, by))
    limit = np.abs(figures[0]).max() or 1
    look = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit, "rasterized": True}
    mesh = sheet.axes.pcolormesh(x, y, figures[0], shading="nearest", **look)
    sheet.label(across.name, by.name, [across.is_date, by.is_date])
    if by.labels:
        _name_rows(sheet, by.labels)
    if across.labels:
        _name_columns(sheet, across.labels)
    elif not by.labels and (sample := sample_if_any(subject)[0]):
        rows = (sample.numbers(side.name)[:: 1 + sample.rows // 800] for side in (across, by))
        sheet.axes.scatter(*rows, s=2, color="black", alpha=0.25, linewidths=0, rasterized=True)
    sheet.axes.grid(visible=False)
    sheet.figure.subplots_adjust(right=0.92)
    sheet.figure.colorbar(mesh, format=compact, label=plain(_scale(subject.model), 34), pad=0.03)


def _series(
    sheet: Sheet, subject: Subject, side: Side, figures: np.ndarray, names: list[str | None]
) -> None:
    """`figures` has the effects and their margins, each as (series, values)."""
    scale, axes = f"effect on {_scale(subject.model)}", sheet.axes
    # A cycle's levels have an order, so they run along the picture.
    is_listed = side.labels is not None and not hasattr(side.source, "cycle")
    for group, (name, heights, margins) in enumerate(zip(names, *figures, strict=True)):
        ink, ends = colour(group), (heights - margins, heights + margins)
        places = np.arange(len(heights)) + 0.5 * ((group + 0.5) / len(names) - 0.5)
        if side.labels is None:
            axes.fill_between(side.values, *ends, color=ink, alpha=0.16, linewidth=0)
            sheet.line(side.values, heights, name=name, color=ink)
        elif is_listed:
            axes.hlines(places, *ends, color=ink, alpha=0.5)
            sheet.line(heights, places, name=name, color=ink, marker="o", markersize=5, ls="none")
        else:
            axes.vlines(places, *ends, color=ink, alpha=0.5)
            sheet.line(places, heights, name=name, color=ink, marker="o", markersize=4, lw=1.2)
    (axes.axvline if is_listed else axes.axhline)(0, color=MUTED, linewidth=0.8, zorder=1)
    if is_listed:
        _name_rows(sheet, side.labels or [])
        sheet.label(scale, "")
        return
    if side.labels:
        _name_columns(sheet, side.labels)
    else:
        _spread(sheet, subject, side)
    sheet.label(side.name, scale, [side.is_date, False])


def _spread(sheet: Sheet, subject: Subject, side: Side) -> None:
    """A low histogram of the training rows, under the curve."""
    sample, edges = (
        sample_if_any(subject)[0],
        np.linspace(side.values[0], side.values[-1], BINS + 1),
    )
    if sample and (counts := np.histogram(sample.numbers(side.name), edges)[0]).any():
        low, high = sheet.axes.get_ylim()
        floor = low - 0.16 * (high - low)
        tops = floor + (low - floor) * counts / counts.max()
        sheet.axes.stairs(tops, edges, baseline=floor, fill=True, color=MUTED, alpha=0.3)
        sheet.axes.set_ylim(floor, high)


def _name_rows(sheet: Sheet, names: list[str]) -> None:
    names = [plain(name, 24) for name in names]
    sheet.axes.set_yticks(range(len(names)), names, size=9 if len(names) <= MAX_BARS else 7)
    sheet.axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
    sheet.axes.grid(visible=False, axis="y")
    sheet.figure.subplots_adjust(left=0.1 + 0.0125 * max(map(len, names), default=0))


def _name_columns(sheet: Sheet, names: list[str]) -> None:
    width = max(64 // len(names), 3)
    sheet.axes.set_xticks(range(len(names)), [plain(name, width) for name in names], size=8)


def _scale(model: Model) -> str:
    assert model.target is not None
    scale = "score" if model.theta.ndim == 2 else SCALES[model.target.family.link.name]
    return scale.format(model.target.column.name)


def _outputs(model: Model, choices: Choices) -> list[int]:
    if choices.label is None:
        return list(range(min(len(np.atleast_2d(model.theta)), len(COLOURS))))
    if model.theta.ndim == 1:
        raise invalid_option("The option label applies only to three or more classes.")
    if (found := find_label(choices.label, model.classes or ())) is None:
        known = quoted(map(str, model.classes or ()))
        raise invalid_option(f"The label {choices.label!r} is not among the classes: {known}.")
    return [found]


def _piece(model: Model, choices: Choices) -> Piece:
    """The one with those names, else the most important of those columns, else of all."""
    pieces = [
        (part, piece)
        for part, _ in ranked(model)
        for piece in sorted(part.pieces, key=lambda piece: -estimate(model, piece))
        if len(piece.sources) <= 2
    ]
    asked = [name for name in (choices.x, choices.y) if name is not None]
    if not asked:
        return pieces[0][1]
    fitting = [(part, piece) for part, piece in pieces if len(piece.sources) == len(asked)]
    labelled = [([*map(label_of, piece.sources)], piece) for _, piece in fitting]
    for spell in (str, fold):
        for names, piece in (*labelled, *((part.columns, piece) for part, piece in fitting)):
            if sorted(map(spell, names)) == sorted(map(spell, asked)):
                return piece
    known = quoted(" × ".join(names) for names, _ in labelled) or "there are none"
    what = "columns" if len(asked) == 1 else "pairs"
    raise invalid_option(f"{' × '.join(asked)!r} is not among the model's {what}: {known}.")
