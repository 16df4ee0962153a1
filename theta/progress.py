"""Word of how far an upload, a job or a download has come, and the bar that shows it."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, Any

from theta.text import spelled

TRANSFERS = ("uploading", "downloading")
HEIGHTS = "▁▂▃▄▅▆▇█"
CURVE_WIDTH = 20
# A transfer that is over sooner needs no bar.
TRANSFER_DELAY_SECONDS = 0.3


@dataclass(frozen=True)
class Progress:
    """`done` and `total` count bytes in a transfer, and iterations in a job."""

    stage: str
    done: int = 0
    total: int | None = None
    costs: Sequence[float] = ()


class Display:
    """Hands progress to the user's function, or draws it on standard error."""

    def __init__(self, choice: bool | Callable[[Progress], object] | None) -> None:
        if choice is None:
            choice = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.is_on = bool(choice)
        self._listener = choice if callable(choice) else self._draw
        self._bar: Any = None

    def show(self, progress: Progress) -> None:
        if self.is_on:
            self._listener(progress)

    def moved(self, stage: str, done: int, total: int | None) -> None:
        self.show(Progress(stage, done, total))

    def counted(self, file: IO[bytes]) -> Any:
        return _CountedFile(file, self)

    def clear(self) -> None:
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.close()

    def _draw(self, progress: Progress) -> None:
        if (bar := self._bar) is None or bar.desc != progress.stage:
            self.clear()
            bar = self._bar = _new_bar(progress)
        if progress.costs:
            cost = f"cost {spelled(progress.costs[-1])} {curve(progress.costs)}"
            bar.set_postfix_str(cost, refresh=False)
        bar.update(progress.done - bar.n)


def _new_bar(progress: Progress) -> Any:
    from tqdm import tqdm

    if progress.stage in TRANSFERS:
        style = {"unit": "B", "unit_scale": True, "delay": TRANSFER_DELAY_SECONDS}
    else:
        steps = "|{bar}| step {n:,} of {total:,}" if progress.total else "step {n:,}"
        style = {"bar_format": f"{{desc}} {steps}{{postfix}} [{{elapsed}}]", "mininterval": 0}
    return tqdm(desc=progress.stage, total=progress.total, leave=False, miniters=0, **style)


def curve(costs: Sequence[float]) -> str:
    """The costs from first to last, as a row of bars."""
    width = min(CURVE_WIDTH, len(costs))
    shown = [costs[i * (len(costs) - 1) // max(width - 1, 1)] for i in range(width)]
    low, span = min(shown), max(shown) - min(shown) or 1
    return "".join(HEIGHTS[round((cost - low) / span * (len(HEIGHTS) - 1))] for cost in shown)


class _CountedFile(io.RawIOBase):
    def __init__(self, file: IO[bytes], display: Display) -> None:
        self._file, self._display = file, display
        self._size = file.seek(0, os.SEEK_END)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        piece = self._file.read(size)
        self._display.moved("uploading", self._file.tell(), self._size)
        return piece
