"""CSV and its kin, block by block.

Polars splits a block that is proven regular. It would pad short rows and forgive bad quotes, so
any other block goes to Python's strict reader, which also knows the line of each fault.
"""

import io
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice, repeat
from typing import TextIO

import numpy as np
import polars as pl

from service.errors import InvalidInputError
from service.table.cells.names import tidy
from service.table.formats.csv.boundaries import Boundaries, count_quotes, find_boundaries
from service.table.formats.csv.dialect import (
    SEPARATOR_LINE,
    align_header,
    find_separator,
    named_separator,
    records,
)
from service.table.formats.csv.ragged import RaggedBatch, RaggedRules, ragged_row
from service.table.formats.format import Format, TableFile
from service.table.formats.grid.layout import SAMPLE_ROWS, Layout, Row, find_layout
from service.table.formats.grid.reader import grid_source
from service.table.formats.source import Batches, TableSource
from service.table.limits import MAX_COLUMNS, MAX_ROW_CHARACTERS, batch_rows, check_width, too_long
from service.table.prefetch import prefetched

# Every block starts with this, or Polars could take a row such as x^2,1 for compressed data.
_LEAD = b"\n"
_SAMPLE_CHARACTERS = 2**20
_MAX_CELLS_PER_BYTE = 4
# Decoding a little at a time stays in the processor's cache, and is several times quicker.
_READ_CHARACTERS = 2**17


def _open(file: TableFile) -> TableSource:
    options, expected = file.options, file.expected
    with file.text.open() as stream:
        above = _skip_lines(stream, options.skip or 0)
        lines = _sample_lines(stream)
        if len(lines) == 1 and not lines[0].endswith("\n") and not options.columns:
            detail = "The body is one line of text. With curl, send a file with --data-binary"
            raise InvalidInputError("one_line", f"{detail} @file: -d strips its line ends.")
        declared = SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
        if declared:
            lines, above = lines[1:], above + 1
        named = options.separator if options.separator is not None else declared and declared[1]
        separator = find_separator(lines, expected) if named is None else named_separator(named)
        # The sample's last record may go on beyond it.
        sample = list(_records_of(lines, _lines(stream), separator, above))
    sample, row_names = (
        align_header(sample, lines, separator) if options.header is not False else (sample, [])
    )
    layout = find_layout(sample, options, expected)
    line_length = sum(map(len, lines)) // len(sample) + 1
    size = min(line_length * batch_rows(len(layout.names)), MAX_ROW_CHARACTERS)
    reader = _Reader(file, separator, layout, size)
    rules = RaggedRules(separator, len(layout.names), bool(options.all_rows), _ends_a_line(file))
    source: TableSource = grid_source(
        file,
        layout,
        lambda: rules.apply(reader.batches(), source),
        {"separator": separator},
        "line",
    )
    source.notices += row_names
    if (
        row_names
        and not options.columns
        and all(row.cells[0].isdigit() for row in sample[1:] if len(row.cells) > 1)
    ):
        source.batches = partial(_without_row_numbers, source.batches)
    source.float_columns = reader.float_columns
    return source


def _without_row_numbers(batches: Callable[[], Batches]) -> Batches:
    with closing(batches()) as rows:
        for batch in rows:
            yield replace(batch, columns=dict(islice(batch.columns.items(), 1, None)))


@dataclass(frozen=True)
class _Reader:
    file: TableFile
    separator: str
    layout: Layout
    block_characters: int
    float_columns: set[str] = field(default_factory=set)

    def batches(self) -> Generator[RaggedBatch]:
        with prefetched(self._blocks()) as splits:
            yield from (split() for split in splits)

    def _blocks(self) -> Generator[Callable[[], RaggedBatch]]:
        """A function to parse each block. Another thread calls it while this one reads on."""
        size = self.block_characters
        # The first blocks are small: until their types are known, all cells are read as strings.
        firsts = [size // 4] * 3 if self.file.path.stat().st_size > 4 * size else []
        sizes = chain(firsts, repeat(size))
        with self.file.text.open() as stream:
            above = _skip_lines(stream, self.layout.above_data)
            while block := _read_block(stream, next(sizes)):
                if boundaries := find_boundaries(block, self.separator):
                    yield partial(self._parse, block, boundaries, above)
                    above += int(boundaries.ends[-1])
                else:
                    batch, above = self._parse_strictly(block, _lines(stream), above)
                    yield partial(replace, batch)

    def _parse(self, block: bytes, boundaries: Boundaries, above: int) -> RaggedBatch:
        return (
            self._parse_with_polars(block, boundaries, above)
            or self._parse_strictly(block, (), above)[0]
        )

    def _parse_with_polars(
        self, block: bytes, boundaries: Boundaries, above: int
    ) -> RaggedBatch | None:
        """The block's rows, or None if they differ in width."""
        if self.separator == " " and b"\t" in block:
            return None
        names, separators, is_empty = self.layout.names, boundaries.separators, boundaries.is_empty
        firsts = above + 1 + np.concatenate([[0], boundaries.ends[:-1]])
        empty: list[int] = []
        # In a table of one column, an empty line is a missing cell.
        if len(names) > 1 and self.separator != " " and is_empty.any() and not is_empty.all():
            block = np.delete(np.frombuffer(block, np.uint8), boundaries.empty_bytes).tobytes()
            firsts, empty = firsts[~is_empty], firsts[is_empty].tolist()
        width = separators // len(firsts) + 1
        if separators % len(firsts) or not len(names) <= width <= MAX_COLUMNS:
            return None
        # Polars refuses a row that is too long, so with this count none is too short.
        columns = self._split(block, width)
        if not columns or len(columns[0]) != len(firsts):
            return None
        if any(surplus.count() for surplus in columns[len(names) :]):
            return None
        return RaggedBatch(dict(zip(names, columns, strict=False)), firsts, empty)

    def _split(self, block: bytes, width: int) -> list[pl.Series] | None:
        names = self.layout.names
        floats = [at for at, name in enumerate(names) if name in self.float_columns]
        if columns := _columns(block, self.separator, width, floats):
            return columns
        if floats and (columns := _columns(block, self.separator, width, [])):
            # One NA should not slow the other columns down.
            unfit = [at for at in floats if _has_words(columns[at])]
            self.float_columns.difference_update(names[at] for at in unfit or floats)
        return columns

    def _parse_strictly(
        self, block: bytes, further: Iterable[str], above: int
    ) -> tuple[RaggedBatch, int]:
        names = self.layout.names
        lines = io.StringIO(block[len(_LEAD) :].decode()).readlines()
        cells: list[str | None] = []
        row_numbers, empty, widths = [], [], {}
        for row in _records_of(lines, further, self.separator, above):
            above = row.last
            if len(row.cells) == len(names) or any(map(tidy, row.cells)):
                if len(row.cells) < len(names) or any(map(tidy, row.cells[len(names) :])):
                    check_width(len(row.cells))
                    widths[row.first] = len(row.cells)
                    # Padding must not make a table far larger than its text.
                    if len(cells) > _MAX_CELLS_PER_BYTE * len(block):
                        raise ragged_row(*next(iter(widths.items())), len(names), self.separator)
                cells += [*row.cells, *repeat(None, len(names) - len(row.cells))][: len(names)]
            elif len(names) == 1:
                cells.append(None)
            else:
                empty.append(row.first)
                continue
            row_numbers.append(row.first)
        columns = {
            n: pl.Series(cells[i :: len(names)], dtype=pl.String) for i, n in enumerate(names)
        }
        return RaggedBatch(columns, np.array(row_numbers, np.intp), empty, widths), above


def _columns(
    block: bytes, separator: str, width: int, floats: Sequence[int]
) -> list[pl.Series] | None:
    types: list[type[pl.DataType]] = [pl.String] * width
    for at in floats:
        types[at] = pl.Float64
    with suppress(pl.exceptions.PolarsError):
        return pl.read_csv(
            block,
            has_header=False,
            skip_lines=1,
            separator=separator,
            quote_char='"' if b'"' in block else None,  # An eighth quicker with none.
            schema={f"c{at}": kind for at, kind in enumerate(types)},
        ).get_columns()
    return None


def _has_words(cells: pl.Series) -> bool:
    return cells.cast(pl.Float64, strict=False).null_count() > cells.null_count()


def _lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(MAX_ROW_CHARACTERS + 1):
        if len(line) > MAX_ROW_CHARACTERS:
            what = "A line (did curl -d, not --data-binary, join them?)"
            raise too_long(what, MAX_ROW_CHARACTERS)
        yield line


def _ends_a_line(file: TableFile) -> bool:
    with file.path.open("rb") as stream:
        stream.seek(max(file.path.stat().st_size - 4, 0))
        # UTF-16 and UTF-32 pad a line end with zeros.
        return stream.read().rstrip(b"\0").endswith((b"\n", b"\r"))


def _skip_lines(stream: TextIO, lines: int) -> int:
    return sum(1 for _ in zip(range(lines), _lines(stream), strict=False))


def _sample_lines(stream: TextIO) -> list[str]:
    lines, size = [], 0
    for line in islice(_lines(stream), SAMPLE_ROWS):
        lines.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    return lines


def _records_of(
    lines: Sequence[str], further: Iterable[str], separator: str, above: int
) -> Iterator[Row]:
    """The records that start in `lines`. The last may take `further` ones."""
    for row in records(chain(lines, further), separator, above):
        yield row
        if row.last >= above + len(lines):
            return


def _read_block(stream: TextIO, characters: int) -> bytes:
    """Whole lines as UTF-8, ending if possible where no quote is open."""
    block, quotes = io.BytesIO(), 0
    block.write(last := _LEAD)
    pieces = (stream.read(_READ_CHARACTERS) for _ in range(characters // _READ_CHARACTERS + 1))
    for piece in filter(None, pieces):
        block.write(last := piece.encode())
        quotes += count_quotes(last)
    for line in islice(_lines(stream), SAMPLE_ROWS):
        block.write(last := line.encode())
        if (quotes := quotes + line.count('"')) % 2 == 0:
            break
    if not last.endswith(b"\n"):
        block.write(b"\n")
    return block.getvalue() if block.tell() > len(_LEAD) else b""


CSV = Format(
    "csv", _open, options=("columns", "header", "skip", "all_rows", "separator", "encoding")
)
