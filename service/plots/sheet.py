"""The one look that all plots share. A sheet is a figure of its own, so threads share nothing."""

import io
import math
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import contourpy  # noqa: F401
import matplotlib
import matplotlib.backends.backend_mixed
import matplotlib.backends.backend_svg
import PIL.Image
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D

from service.blocks import Floats
from service.plots.subject import Format

INK, MUTED, FAINT = "#1c2333", "#667085", "#e7eaf0"
BLUE, ORANGE = "#3b5bdb", "#e8590c"
COLOURS = (BLUE, ORANGE, "#0ca678", "#ae3ec9", "#e0a800", "#1098ad", "#d6336c", "#74b816")
# Seven shapes against eight colours: 56 groups look different, in grey too.
MARKERS = "o^sDvPX"
WIDER_FONTS = ("Noto Sans", "Noto Sans CJK JP", "Noto Sans Devanagari", "Arial Unicode MS")
MAX_LEGEND_ENTRIES = 12
# The characters that fit beside the vertical axis.
MAX_LABEL = 34
# More points than this go into an SVG as one bitmap.
MAX_VECTOR_POINTS = 500
# matplotlib would put the time and its own address in each file.
NO_METADATA: dict[Format, dict[str, None]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "png": {"Software": None},
}

STYLE: dict[Any, Any] = {
    # A "$" in a column's name is a dollar sign.
    "text.parse_math": False,
    # Text stays text in an SVG, so the reader's own fonts can draw any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "theta",
    "font.family": ["sans-serif", *(name for name in WIDER_FONTS if name in get_font_names())],
    "font.sans-serif": ["DejaVu Sans", "Helvetica Neue", "Arial"],
    "font.size": 10,
    "text.color": INK,
    "axes.edgecolor": "#c5cbd6",
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "date.converter": "concise",
    "grid.color": FAINT,
    "lines.linewidth": 2,
    "lines.solid_capstyle": "round",
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": 9 for axis in "xy"},
    **{f"{axis}tick.{size}.size": 0 for axis in "xy" for size in ("major", "minor")},
}
# Drawing would otherwise import contourpy, backends and image formats outside `lazy.importing`.
PIL.Image.preinit()
matplotlib.rcdefaults()
matplotlib.rcParams.update(STYLE)
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")


class Sheet:
    def __init__(self, title: str, remark: str, projection: str | None = None) -> None:
        self.figure = Figure(figsize=(5.76, 3.96), dpi=125)
        self.figure.subplots_adjust(left=0.15, right=0.965, top=0.83, bottom=0.13)
        self.axes: Any = self.figure.add_subplot(projection=projection)
        self.figure.text(0.025, 0.937, plain(title, 46), size=12.5, weight="bold")
        size = 9 if len(remark) <= 82 else 7.2
        self.figure.text(0.025, 0.882, plain(remark, 104), size=size, color=MUTED)
        self._legend: list[tuple[Artist, str]] = []

    def label(self, x: str, y: str, dated: Sequence[bool] = (False, False)) -> None:
        """A dated axis counts days since 1970, as matplotlib does."""
        self.axes.set(xlabel=plain(x, 50), ylabel=plain(y, MAX_LABEL))
        for axis, is_dated in zip((self.axes.xaxis, self.axes.yaxis), dated, strict=True):
            low, high = axis.get_view_interval()
            if is_dated and -719_000 < low < high < 2_932_000:  # The years 1 to 9999.
                axis.axis_date()

    def line(self, *coordinates: Any, name: str | None = None, **style: Any) -> None:
        [line] = self.axes.plot(*coordinates, **{"color": BLUE, **style})
        if name is not None:
            self._legend.append((line, name))

    def guide(self, *coordinates: Any, name: str | None = None) -> None:
        self.line(*coordinates, name=name, color=MUTED, linewidth=1.1, linestyle=(0, (4, 3)))

    def points(self, x: Floats, y: Floats, among: int, group: int = 0, name: object = None) -> None:
        """`among` is how many points the whole plot has. A smaller group lies above a larger."""
        crowding = min(math.log10(max(among, 30) / 30) / 2, 1)
        self.line(
            x,
            y,
            name=None if name is None else str(name),
            color=colour(group),
            linestyle="none",
            marker=MARKERS[group % len(MARKERS)],
            markersize=6.5 - 3.5 * crowding,
            markeredgewidth=0,
            alpha=0.85 - 0.45 * crowding,
            rasterized=among > MAX_VECTOR_POINTS,
            zorder=1.9 - 0.3 * len(x) / max(among, 1),
        )

    def save(self, format: Format) -> bytes:
        if self._legend:
            self._add_legend()
        file = io.BytesIO()
        self.figure.savefig(file, format=format, metadata=NO_METADATA[format])
        return file.getvalue()

    def _add_legend(self) -> None:
        entries = self._legend[:MAX_LEGEND_ENTRIES]
        if hidden := len(self._legend) - len(entries):
            entries[-1] = Line2D([], [], linestyle="none"), f"{hidden + 1} more"
        columns = min(len(entries), 4)
        names = [name for _, name in entries]
        short = len(names) == columns and sum(map(len, names)) <= 50
        names = [plain(name, 50 if short else 50 // columns) for name in names]
        legend = self.figure.legend(
            [artist for artist, _ in entries],
            names,
            loc="lower center",
            ncols=columns,
            handlelength=1.5,
            handletextpad=0.5,
            columnspacing=1.3,
            borderaxespad=0.1,
        )
        for handle in legend.legend_handles:
            Artist.update(handle, {"alpha": 1, "markersize": 6.5})  # type: ignore[arg-type]
        self.figure.subplots_adjust(bottom=0.145 + 0.052 * math.ceil(len(entries) / columns))


def colour(group: int) -> str:
    return COLOURS[group % len(COLOURS)]


def compact(value: float, _: object = None) -> str:
    """A tick's label. matplotlib's own for powers of ten are in mathtext, which is switched off."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1000 * size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}" if not value or 1e-4 <= abs(value) < 1e4 else f"{value:.2g}"


def plain(text: str, most: int) -> str:
    """On one line, short enough to fit, and without what XML cannot hold."""
    shown = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)
    return shown if len(shown) <= most else shown[: most - 1] + "…"
